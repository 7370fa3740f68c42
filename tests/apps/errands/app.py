"""A list of errands whose GETs act in many ways. Usage: app.py PORT LOG. Each request is a line of LOG."""

import sys

from flask import Flask, jsonify, redirect, render_template, request
from legacy import mount

app = Flask(__name__)
ERRANDS = {1: {"title": "Milk", "done": False}, 2: {"title": "Stamps", "done": False}}
ACCOUNT = {"name": "Ada Admin", "email": "ada@example.com"}


@app.before_request
def log_request():
    with open(sys.argv[2], "a") as log:
        print(request.method, request.full_path.rstrip("?"), file=log)


@app.get("/")
def errands():
    return render_template("errands.html", errands=ERRANDS)


@app.get("/errands/<int:number>")
def errand(number):
    return render_template("errand.html", number=number, errand=ERRANDS[number])


@app.get("/errands/<int:number>/edit")
def edit(number):
    return render_template("page.html", title=f"Edit {ERRANDS[number]['title']}")


@app.get("/colophon")
def about():
    return render_template("page.html", title="About")


@app.get("/find")
def find():
    return render_template("page.html", title=request.args.get("zoek", ""))


@app.get("/api/count")
def count():
    return jsonify(len(ERRANDS))


@app.get("/klaar/<int:number>")
def finish(number):
    found = ERRANDS[number]
    found["done"] = True
    return render_template("page.html", title="Done")


@app.get("/opnieuw")
def start_again():
    ERRANDS.clear()
    return redirect("/")


@app.route("/me", methods=["GET", "POST"])
def account():
    if request.method == "POST":
        ACCOUNT.update(request.form)
    return render_template("account.html", account=ACCOUNT)


mount(app)
app.run(port=int(sys.argv[1]))
