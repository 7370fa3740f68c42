import sqlite3
from contextlib import closing
from pathlib import Path

SCHEMA = """
CREATE TABLE IF NOT EXISTS books (id INTEGER PRIMARY KEY, title TEXT, author TEXT);
CREATE TABLE IF NOT EXISTS members (name TEXT PRIMARY KEY, password TEXT);
INSERT OR IGNORE INTO books VALUES (1, 'Tides', 'Ada Marsh'), (2, 'Orchards', 'Ben Field');
"""


def run(statement, *values):
    with closing(sqlite3.connect(Path(__file__).with_name("library.sqlite"))) as database, database:
        database.row_factory = sqlite3.Row
        database.executescript(SCHEMA)
        return database.execute(statement, values).fetchall()


def list_books():
    return run("SELECT id, title, author FROM books")


def find_book(number):
    return run("SELECT * FROM books WHERE id = ?", number)[0]


def add_book(title, author):
    run("INSERT INTO books (title, author) VALUES (?, ?)", title, author)


def add_member(name, password):
    run("INSERT OR IGNORE INTO members VALUES (?, ?)", name, password)


def is_member(name, password):
    return bool(run("SELECT 1 FROM members WHERE name = ? AND password = ?", name, password))
