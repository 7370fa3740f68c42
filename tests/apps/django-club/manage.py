"""A club's site. Its members are in the JSON file that MEMBERS names, outside the tree."""

import os
import sys
import time
from pathlib import Path

from django.conf import settings
from django.core.management import execute_from_command_line

if Path(os.environ["MEMBERS"]).with_name("slow").exists():
    time.sleep(7)  # as a large app takes to load

settings.configure(
    DEBUG=True,
    SECRET_KEY="not a secret",
    ROOT_URLCONF="urls",
    INSTALLED_APPS=["django.contrib.staticfiles"],
    STATIC_URL="static/",
    STATICFILES_DIRS=["static"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": ["templates"]}],
)
execute_from_command_line(sys.argv)
