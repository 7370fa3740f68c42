from flask import Flask, jsonify

app = Flask(__name__, static_folder=".", static_url_path="")


@app.get("/")
def home():
    return app.send_static_file("index.html")


@app.get("/api/plants")
def plants():
    return jsonify([{"id": number, "name": name} for number, name in enumerate(["Fern", "Ivy"], 1)])
