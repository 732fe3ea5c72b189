"""A host's web process does not pay for libraries that only workers, admins or commands use."""

import subprocess
import sys

ON_USE = set(
    "alembic charset_normalizer css_inline dns email_validator feedparser flask_limiter httpx"
    " markdown_it mjml nh3 openpyxl redis rq rq_scheduler selectolax".split()
)
HOST = """
import sys
from flask import Flask
from flask_sqlalchemy import SQLAlchemy
from flask_subscribe import Subscribe

app = Flask("blog")
app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite://"
SQLAlchemy(app)
Subscribe(app)
print(*sys.modules)
"""


def test_heavy_libraries_are_loaded_on_use(tmp_path):
    modules = subprocess.check_output([sys.executable, "-c", HOST], cwd=tmp_path, text=True).split()
    assert "flask_subscribe" in modules
    assert ON_USE.isdisjoint(modules)
