"""TeX in a post, as mathematics that mail can show."""

import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.previews import URL, Converted

AS_TEXT = {
    r"$\mathcal{O}[N\log N]$": "𝒪[N log N]",
    r"$a = \pi$ and $N$, the $n$th, $k$NN": "a = π and N, the nth, kNN",
    r"\(\frac{a+b}{c}\)": "(a + b)/c",
    r"${a + \frac12} x$": "a + (1/2)x",
    r"$\sqrt[3]{x+1}$": "(x + 1)^(1/3)",
    r"$\sum_{i=1}^n x_i^2$": "∑ᵢ₌₁ⁿ xᵢ²",
    r"$\hat{y}, \bar{ab}, \mathbf{x}$": "ŷ, bar(ab), 𝐱",
    r"$\overline{x} - \overline{A \cup B} - \bar{x^2}$": "x̄ − bar(A ∪ B) − bar(x²)",
    r"$\underbrace{a+b}_{n} c$": "(a + b)_([n])c",
    r"$$a = b \\ -c = d$$": "a = b\n−c = d",
    r"$$\begin{matrix}1&-2\\3&4\end{matrix}$$": "1\u2003−2\n3\u20034",
    r"\begin{eqnarray}a&=&b\nonumber\\&=&c\end{eqnarray}": "a = b\n= c\u2003(1)",
    r"$$x = 1{,}5 \tag{3}$$": "x = 1,5\u2003(3)",
    r"$p = 5%$": "p = 5%",
    "<p>שלום $1 - p$ עולם</p>": "שלום \u200e1 − p\u200e עולם",
    r"$\binom{n}{k}$": "C(n, k)",
    r"$\begin{pmatrix}1&2\\3&4\end{pmatrix}$": "(1, 2; 3, 4)",
    r"$$f=\begin{cases}1&x>0\\0&\text{if $x$ is low_}\end{cases}$$": "f = {1, x > 0; 0, if x is low_}",
    "so $$\\begin{split}a&=b\\\\<br>&=c % note\n\\end{split}$$ holds": "so\n\na = b\n= c\n\nholds",
    r"$x_1, \ldots, x_n$ at 2$\sigma$ for $\$$40": "x₁, ..., xₙ at 2σ for $40",
    r'<span class="MathJax">ab</span><script type="math/tex">a<b</script>': "a < b",
    r'<span class="ql-formula" data-value="\mathbf{x}"></span>': "𝐱",
}


@pytest.mark.parametrize("html, text", AS_TEXT.items())
def test_a_formula_reads_as_mathematics(blog, html, text):
    converted = Converted(blog, html)
    assert (converted.text, converted.warnings) == (text, [])


def test_html_has_real_scripts_and_a_line_for_a_displayed_formula(blog):
    converted = Converted(blog, r"<p>See \[e^{i\pi} + x_{ab}\] here</p>")
    formula = "<i>e</i><sup>iπ</sup> + <i>x</i><sub>ab</sub>"
    assert f'<div class="formula">{formula}</div>' in converted.html


@pytest.mark.parametrize(
    "text",
    [
        "$5 or $10",
        "$5-$10, $5/$6 and 5$ or 10$",
        "5 $ ou 10 $",
        "$HOME and $PATH, $HOME/$USER, $A$B, ${a}:${b}",
        "costs $5, or more (in US$)",
        "from $$ to $$$",
        "80 $ + 20 $ = 100 $",
        "Entre 5 $ + taxes et 10 $ par mois",
        "Price ($) = cost ($) + margin",
        "It costs $5 + tax, or 6$ total. $5–$.99",
        "Price range: $$-$$$",
        "Big $$ for the people (really) = more $$ for us",
        "$ export A=1<br>$ git reset HEAD^<br>$ make",
        "^ and $ anchor, so ^abc$ matches",
        "$_GET and $_POST",
        "月額$5、年額$50",
        "<code>$a^2$</code><pre>$$x$$</pre>",
        '<span class="literal">\\(a\\)</span>',
    ],
)
def test_prices_variables_and_code_stay(blog, text):
    converted = Converted(blog, text)
    assert converted.tree.text() == re.sub("<.*?>", "", text) and not converted.warnings


@pytest.mark.parametrize(
    "tex",
    [
        r"$\unknown{x}$",
        r"$2\frac12$",
        r"$\cancel{x}$",
        r"$\eqref{later}$",
        r"$\begin{bmatrix}1&\\&2\end{bmatrix}$",
        r"$\frac{a}{b$",
        r"$\newcommand{\a}{{{{{{{{\a}}}}}}}}\a$",
        r"$\renewcommand{\pi}{3}$ $\pi$",
        "$x^" + "{" * 50_000 + "}" * 50_000 + "$",
    ],
    ids=lambda tex: tex[:20],
)
def test_one_that_cannot_be_shown_is_a_labelled_link(blog, tex):
    converted = Converted(blog, tex)
    assert converted.text == f"[formula on the site] ({URL})" and "formula" in converted.warnings[0]


def test_tex_that_markdown_has_broken_up_gets_a_warning(blog):
    assert Converted(blog, r"$\alpha<em>i$ and $\beta</em>j$").warnings


def test_a_letter_has_no_page_to_link_to_so_its_tex_stays(blog, relay):
    blog.add()
    blog.call("send_letter", "News", "$x^2$")
    blog.tick()
    assert "$x^2$" in relay.mail[0].text


VALUES = {"a": 1.3, "b": 0.7, "c": 2.1}
FORMS = [
    (r"\frac{%s}{%s}", lambda x, y: x / y),
    (r"\left(%s + %s\right)", lambda x, y: x + y),
    (r"\frac{%s + %s}{a}", lambda x, y: (x + y) / 1.3),
    (r"%s %s", lambda x, y: x * y),
    (r"%s \cdot %s", lambda x, y: x * y),
    (r"\sqrt{%s + %s}", lambda x, y: math.sqrt(x + y)),
    (r"{%s}^{b} %s", lambda x, y: x**0.7 * y),
]
formulas = st.recursive(
    st.sampled_from(list(VALUES.items())),
    lambda inner: st.builds(
        lambda form, x, y: (form[0] % (x[0], y[0]), form[1](x[1], y[1])),
        st.sampled_from(FORMS),
        inner,
        inner,
    ),
    max_leaves=8,
)


@given(formulas)
def test_a_formula_keeps_its_value(blog, formula):
    tex, value = formula
    text = Converted(blog, rf"\({tex}\)").text.replace("⋅", "*").replace("^", "**")
    python = re.sub(r"(?<=[abc)]) ?(?=[abc(√])", "*", text).replace("√", "root")
    assert eval(python, {"root": math.sqrt, **VALUES}) == pytest.approx(value)
