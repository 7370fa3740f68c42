import json
import os
from pathlib import Path

from django.http import JsonResponse
from django.shortcuts import render


def read_members():
    return json.loads(Path(os.environ["MEMBERS"]).read_text())


def home(request):
    return render(request, "home.html")


def members(request):
    names = [member["name"].title() for member in read_members()]
    return render(request, "members.html", {"names": names})


def rules(request):
    return render(request, "page.html", {"text": "Be kind."})


def history(request):
    return render(request, "page.html", {"text": "Founded in 1901."})


def export(request):
    return JsonResponse({"count": len(read_members())})


def members_as_json(request):
    return JsonResponse({"members": read_members()})
