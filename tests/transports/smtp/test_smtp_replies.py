"""What refusals mean. The replies were written for these tests, in the manner of real servers."""

import pytest

from flask_subscribe.transports.smtp.replies import classify, signature

CASES = """
pause    connect 554 No SMTP service here
pause    auth    454 4.7.0 Temporary authentication failure
pause    mail    550 5.1.1 Sender unknown
pause    mail    451 4.3.0 Please wait
pause    rcpt    550 5.1.1 <news@blog.example>: Sender address rejected: User unknown
pause    rcpt    550 relay not permitted
pause    rcpt    553 sorry, that domain isn't in my list of allowed rcpthosts
pause    rcpt    550 SMTP AUTH is required: please authenticate
pause    rcpt    554 Service unavailable; client [192.0.2.1] blocked using bl.example
pause    rcpt    550 Your account has been disabled
pause    rcpt    550 5.1.1 Hourly sending limit reached
pause    data    451 4.7.1 Ratelimit exceeded
pause    end     554 Quota used up for this month
pause    end     550 The blog.example domain is not verified
pause    rcpt    525 5.7.13 User account disabled
pause    data    550 5.7.1 Account disabled
pause    rcpt    550 Outgoing mail for user news@blog.example is disabled
pause    rcpt    551 User not local; relaying disabled
pause    end     550 Inactive account, payment overdue
pause    end     554 Access denied: User `arn:aws:iam::1:user/blog' is not authorized to perform `ses:SendRawEmail' on resource `arn:aws:ses:eu-west-1:1:identity/news@blog.example'
pause    end     432 4.3.2 Concurrent connections limit exceeded. Visit https://help.example/limits for more information
pause    end     432 4.3.2 STOREDRV.ClientSubmit; sender thread limit exceeded
pause    rcpt    451 Too many simultaneous SMTP sessions
pause    rcpt    450 4.7.0 Too many open connections from 192.0.2.1
pause    data    451 4.4.5 Service unavailable, concurrency limit reached
pause    rcpt    550 Maximum number of connections exceeded
pause    rcpt    452 Connection limit reached
retry    end     432 4.3.2 STOREDRV.Deliver; recipient thread limit exceeded
retry    rcpt    550 Host not found, try again
fail     rcpt    553 5.1.3 https://dnsbl.example/lookup?ip=192.0.2.9
fail     rcpt    501 5.0.0 Invalid domain name
suppress rcpt    550 5.4.4 Invalid domain
fail     end     554 Transaction failed: Illegal address
fail     end     554 5.6.0 Link domain does not exist
fail     end     554 5.7.1 Message contains a blacklisted URL
fail     rcpt    550 5.7.1 Recipient has blocked this sender
retry    rcpt    450 4.1.1 Recipient address rejected: unverified address: verification in progress
retry    rcpt    450 4.2.1 Recipient rate limit exceeded
suppress rcpt    550 5.1.1 User unknown. Returning to sender
suppress end     550 No such user
retry    rcpt    451 4.7.1 Greylisted, come back soon
retry    rcpt    450 4.1.1 User unknown
retry    rcpt    550 4.2.1 Mailbox busy
retry    rcpt    452 4.2.2 Mailbox full
retry    rcpt    550 Mailbox temporarily disabled
retry    end     451 4.3.0 Queue file write error
fail     mail    552 Message size exceeds maximum permitted
fail     rcpt    550 5.1.1 Mailbox is full
fail     rcpt    552 Quota exceeded
fail     rcpt    550 Rejected
fail     rcpt    550 Requested action not taken: mailbox unavailable
fail     rcpt    550 <unknown.user@example.com> refused
fail     end     554 5.7.1 Virus found
fail     end     550 Invalid address in header
suppress rcpt    550 5.1.1 <spam-quota-sender@relay.example>: nobody lives here
suppress rcpt    550 Unrouteable address
suppress rcpt    550 No such recipient here
suppress rcpt    550 5.2.1 This mailbox has been deactivated
suppress rcpt    550 Recipient address rejected: mailbox does not exist
suppress rcpt    553 5.1.3 Bad recipient address syntax
suppress rcpt    550 5.1.1 RESOLVER.ADR.RecipNotFound; not found
suppress rcpt    550 Usuario desconocido
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_a_reply_gets_its_action(case):
    action, stage, code, text = case.split(None, 3)
    assert classify(stage, int(code), text) == action


def test_refusals_are_alike_whatever_their_addresses_and_ids():
    one = signature("550 5.7.0 <a@example.com> Not today, ref x81f2 - mx1.example.com")
    other = signature("550 5.7.0 <bb@example.org> Not today, ref 9qq01 - mx2.example.org")
    assert one == other != signature("550 5.7.0 Something else")
