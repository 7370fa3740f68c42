"""Routes whose handlers cannot be found in the source, so that only the page can show what they are."""

from flask import redirect, request


def mount(app):
    @app.errorhandler(404)
    def anything(error):
        if "vinkje" in request.path:
            return redirect("/")
        return "<!doctype html><link rel=icon href=data:,><h1>Done</h1>"
