from flask import Flask, redirect, render_template, request, session, url_for
from store import add_book, add_member, find_book, is_member, list_books

app = Flask(__name__)
app.secret_key = "for the tests"


@app.get("/")
def shelf():
    return render_template("shelf.html", books=list_books())


@app.get("/books/<int:number>")
def book(number):
    return render_template("book.html", book=find_book(number))


@app.route("/register", methods=["GET", "POST"])
def register():
    if request.method == "POST":
        add_member(request.form["name"], request.form["password"])
        return redirect(url_for("login"))
    return render_template("member.html", action="Register")


@app.route("/login", methods=["GET", "POST"])
def login():
    if request.method == "POST" and is_member(request.form["name"], request.form["password"]):
        session["member"] = request.form["name"]
        return redirect(url_for("shelf"))
    return render_template("member.html", action="Log in")


@app.get("/logout")
def logout():
    session.clear()
    return redirect(url_for("shelf"))


@app.route("/donate", methods=["GET", "POST"])
def donate():
    if "member" not in session:
        return redirect(url_for("login"))
    if request.method == "POST":
        add_book(request.form["title"], session["member"])
        return redirect(url_for("shelf"))
    return render_template("donate.html")


@app.get("/archive")
def archive():
    """This page has long been at fault."""
    raise RuntimeError("The archive has moved")
