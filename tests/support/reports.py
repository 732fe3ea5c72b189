"""The frame of a bounce or complaint email."""

REPORT = """From: MAILER-DAEMON@mx.example
Content-Type: multipart/report; boundary=b

--b

{prose}

--b
Content-Type: message/{kind}

{fields}

--b
Content-Type: text/rfc822-headers

To: {to}
Message-ID:
 {message_id}

--b--
"""
