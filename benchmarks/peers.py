"""The others. Each function runs in a process of its own, and sends `sample`, an email of ours."""

import smtplib
import socket
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sqlalchemy as sa

from . import workload as w


def wire_limit(port, count, sample, connections, tls=False):
    """Fixed bytes and no database, at one round trip a message."""
    body = Path(sample).read_bytes() + b"\r\n.\r\n"

    def send(share):
        client = smtplib.SMTP_SSL if tls else smtplib.SMTP
        with client("127.0.0.1", port, "blog.example") as smtp:
            smtp.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            smtp.ehlo()
            held = b""
            for address, _ in [*share, (None, None)]:
                envelope = f"MAIL FROM:<{w.SENDER}>\r\nRCPT TO:<{address}>\r\nDATA\r\n".encode()
                smtp.send(held + (envelope if address else b""))
                for _ in range(bool(held) + 3 * bool(address)):
                    smtp.getreply()
                held = body

    everybody, result = list(w.readers(count)), {}
    with w.timed(result), ThreadPoolExecutor(connections) as pool:
        list(pool.map(send, (everybody[n::connections] for n in range(connections))))
    return result


def _templates(sample, as_it_is):
    """With one variable each, which is the least that they could have to render."""
    frame = "{%% %s %%}%s{%% end%s %%}{{ link }}"
    return [frame % (as_it_is, body, as_it_is) for body in w.bodies_of(sample)]


def flask_mail(port, count, sample):
    """Its documented bulk loop: one connection, no queue."""
    from flask import Flask, render_template
    from flask_mail import Mail, Message
    from jinja2 import DictLoader

    app, result = Flask(__name__), {}
    app.config.update(MAIL_SERVER="127.0.0.1", MAIL_PORT=port, MAIL_DEFAULT_SENDER=w.SENDER)
    text, html = _templates(sample, "raw")
    app.jinja_loader = DictLoader({"a.txt": text, "a.html": html})
    mail = Mail(app)
    with app.app_context(), w.timed(result), mail.connect() as connection:
        for address, link in w.readers(count):
            text, html = (render_template(name, link=link) for name in ("a.txt", "a.html"))
            headers = {"List-Unsubscribe": f"<{link}>"}
            connection.send(Message(w.SUBJECT, [address], text, html, extra_headers=headers))
    return result


def _set_up_post_office(database, bodies, port=1, threads=1, over_http=False):
    """Tuned: large batches, rendering on delivery, and logging of failures only.

    Returns the arguments that all emails share.
    """
    import django
    from django.conf import settings
    from django.core.management import call_command

    url = sa.make_url(database)
    place = {"NAME": url.database, "USER": url.username, "HOST": url.host, "PORT": url.port}
    backend = "anymail.backends.resend" if over_http else "django.core.mail.backends.smtp"
    settings.configure(
        SECRET_KEY="benchmark",
        DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **place}},
        EMAIL_HOST="127.0.0.1",
        EMAIL_PORT=port,
        EMAIL_BACKEND=f"{backend}.EmailBackend",
        ANYMAIL={"RESEND_API_KEY": "sample", "RESEND_API_URL": f"http://127.0.0.1:{port}"},
        INSTALLED_APPS=["post_office"],
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
        POST_OFFICE={"BATCH_SIZE": 1000, "THREADS_PER_PROCESS": threads, "LOG_LEVEL": 1},
    )
    django.setup()
    from post_office import models

    call_command("migrate", verbosity=0)
    parts = {"content": bodies[0], "html_content": bodies[1]}
    template = models.EmailTemplate.objects.create(name="post", subject=w.SUBJECT, **parts)
    return {"sender": w.SENDER, "template": template, "render_on_delivery": True}


def post_office_queueing(database, count):
    """`mail.send` in a loop, within one transaction."""
    shared, result = _set_up_post_office(database, ["{{ link }}", w.HTML]), {}
    from django.db import transaction
    from post_office import mail

    with w.timed(result), transaction.atomic():
        for to, link in w.readers(count):
            mail.send([to], context={"link": link}, **shared)
    return result


def post_office(port, count, sample, database, processes, with_queueing=False, **options):
    shared = _set_up_post_office(database, _templates(sample, "verbatim"), port, **options)
    from django.core.management import call_command
    from post_office import mail

    emails, result = [], {}
    for to, link in w.readers(count):
        own = {"context": {"link": link}, "headers": {"List-Unsubscribe": f"<{link}>"}}
        emails.append({**shared, "recipients": [to], **own})
    if not with_queueing:
        mail.send_many(emails)
    with tempfile.TemporaryDirectory() as folder, w.timed(result):
        if with_queueing:
            mail.send_many(emails)
        call_command("send_queued_mail", processes=processes, lockfile=f"{folder}/lock")
    return result


if __name__ == "__main__":
    w.serve(globals())
