import views
from django.urls import path

urlpatterns = [
    path("", views.home),
    path("members/", views.members),
    path("rules/", views.rules),
    path("history/", views.history),
    path("export/", views.export),
    path("api/members/", views.members_as_json),
]
