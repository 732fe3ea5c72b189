"""An email's text part, made from its HTML."""

import pytest

from flask_subscribe.emails.post_html import as_text


@pytest.mark.parametrize(
    "html, text",
    [
        ("<p>One\n  two</p><p>three<br>four</p>", "One two\n\nthree\nfour"),
        ("<p>2 * 3 &lt; snake_case [sic]</p>", "2 * 3 < snake_case [sic]"),
        ('<a href="https://a.example/">Here</a>.', "Here (https://a.example/)."),
        ('<a href="https://a.example/">https://a.example/</a>', "https://a.example/"),
        ('<img src="a.png" alt="A kiln"><img src="b.png">', "[A kiln]"),
        ("<ul><li>a<ul><li>b</li></ul></li><li>c</li></ul>", "- a\n  - b\n- c"),
        ('<ol start="9"><li>a</li><li>b</li></ol>', "9. a\n10. b"),
        ("<blockquote><p>a</p><p>b</p></blockquote>", "> a\n>\n> b"),
        (
            "<table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td></tr></table>",
            "a | b\n1 | 2",
        ),
        ("10<sup>3</sup> and <del>not</del>", "10^3 and ~not~"),
        ('<style>p{}</style><p style="display: none">Hidden</p><p>Shown</p>', "Shown"),
        ("<div>" * 5000 + "Deep", "Deep"),
    ],
    ids=lambda value: value[:30],
)
def test_text(html, text):
    assert as_text(html) == text + "\n"


def test_code_keeps_its_lines_and_indentation():
    lines = as_text("<pre><code>if a:\n    b()\n\nc()</code></pre>").splitlines()
    assert lines == ["if a:", "    b()", "", "c()"]
