"""What each kind of content, as each engine writes it, becomes in mail."""

import base64
import re
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.previews import URL, Converted


@pytest.fixture
def convert(blog):
    return lambda html, **options: Converted(blog, html, **options)


def png(width):
    return b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, 10) + bytes(20)


def math(content, tex=""):
    annotation = f'<annotation encoding="application/x-tex">{tex}</annotation>' if tex else ""
    return f"<math><semantics><mrow>{content}</mrow>{annotation}</semantics></math>"


HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
GUTTER = '<td class="{}"><pre>1\n2</pre></td><td><pre><span class="k">a</span>\nb\n</pre></td>'

AS_TEXT = {
    "KaTeX": (
        f'<span class="katex"><span class="katex-mathml">{math(HALF)}</span>'
        '<span class="katex-html"><span>2</span><span>1</span></span></span>',
        "1/2",
    ),
    "a fraction times x": (math(f"{HALF}<mi>x</mi>"), "(1/2)x"),
    "a sum over a product": (
        math(
            "<mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mrow><mn>2</mn><mi>c</mi></mrow></mfrac>"
        ),
        "(a + b)/(2c)",
    ),
    "powers": (
        math("<msup><mi>x</mi><mn>2</mn></msup><mo>=</mo><msup><mi>e</mi><mi>t</mi></msup>"),
        "x² = e^(t)",
    ),
    "a fraction before a bracket": (math(f"{HALF}<mo>(</mo><mi>a</mi><mo>)</mo>"), "(1/2)(a)"),
    "named functions": (
        math(
            "<msub><mrow><mi>log</mi><mo>\u2061</mo></mrow><mn>2</mn></msub><mi>n</mi><mo>+</mo>"
            "<msup><mi>e</mi><mrow><mi>sin</mi><mi>x</mi></mrow></msup>"
        ),
        "log₂ n + e^(sin x)",
    ),
    "a table of contents that is a table": ('<table class="toc"><tr><td>a<td>b</table>', "a | b"),
    "a link that is a sign": ('a <a href="#xor">^</a>', f"a ^ ({URL}#xor)"),
    "a link that is an icon": (
        '<a href="https://a.example/b"><i class="fa-x"></i></a>',
        "a.example (https://a.example/b)",
    ),
    "a permalink with the post's path": ('<h3><a href="/posts/1/#a">#</a>Kilns</h3>', "Kilns"),
    "tabs": (
        '<div class="tabbed-set tabbed-alternate"><input type="radio"><div class="tabbed-labels">'
        '<label>A</label><label>B</label></div><div class="tabbed-content"><div>a</div><div>b</div>',
        "A\n\na\n\nB\n\nb",
    ),
    "code from an IDE": (
        '<div style="white-space: pre"><div>a</div><div>  b</div></div>',
        "a\n  b",
    ),
    "code with a row for each line": (
        '<table><tr><td class="blob-num">1</td><td>a</td></tr>\n'
        '<tr><td class="blob-num">2</td><td>  b</td></tr></table>',
        "a\n  b",
    ),
    "a number beside code": ("<table><tr><td><pre>42</pre><td><code>a</code></table>", "42 | a"),
    "a block that is struck out": (
        '<div style="text-decoration: line-through">a<p>b</p></div>',
        "~a~\n\n~b~",
    ),
    "the weightier rule": (
        "<style>@import url(a.css); .a { display: none } p { display: block }</style>"
        '<p class="a">x</p><p>a</p>',
        "a",
    ),
    "MathJax 3": (
        f"<mjx-container><svg></svg><mjx-assistive-mml>{math(HALF)}</mjx-assistive-mml></mjx-container>",
        "1/2",
    ),
    "MathJax's loader": ('<script src="/mathjax/tex-chtml.js"></script>a', "a"),
    "progress": ('<progress value="3" max="4"></progress>', "3/4"),
    "a labelled rating": (
        '<span role="img" aria-label="4 of 5"><svg width="16"></svg></span>',
        "4 of 5",
    ),
    "a link within a word": (
        '<b><a href="https://a.example/">LEB</a></b>s, <a href="https://a.example/">b</a>.',
        "LEBs (https://a.example/), b (https://a.example/).",
    ),
    "hidden": (
        'a<p hidden>x</p><i style="color:red; DISPLAY: none">x</i><b class="sr-only">x</b>'
        "<template>x</template><dialog>x</dialog><noscript>x</noscript>",
        "a",
    ),
    "hidden by the post's CSS": (
        "<style>.a { display: none } .a.on { display: block } @media print { p { display: none } }</style>"
        '<p class="a">x</p><p class="a on">shown</p><p>too</p>',
        "shown\n\ntoo",
    ),
    "hidden only on phones": ('<p class="hidden md:block">a</p>', "a"),
    "Pygments": (f"<table><tr>{GUTTER.format('linenos')}</tr></table>", "a\nb"),
    "Pygments, with a file name": (
        f'<table><tr><th colspan="2">a.py</th></tr><tr>{GUTTER.format("linenos")}</tr></table>',
        "a.py\n\na\nb",
    ),
    "Rouge": (
        f"<pre><code><table><tr>{GUTTER.format('rouge-gutter')}</tr></table></code></pre>",
        "a\nb",
    ),
    "Chroma": (
        '<pre><span class="line"><span class="ln">1</span>a\n</span>'
        '<span style="display:flex"><span style="user-select:none">2</span>  b\n</span></pre>',
        "a\n  b",
    ),
    "Quill's code": (
        '<div class="ql-code-block-container"><div>a</div><div><br></div><div>  b</div></div>',
        "a\n\n  b",
    ),
    "a permalink": ('<h3>Kilns<a class="headerlink" href="#kilns">¶</a></h3>', "Kilns"),
    "a heading that is a link": ('<h3><a class="toclink" href="#kilns">Kilns</a></h3>', "Kilns"),
    "the title again": ("<h1>Post 1</h1><p>a</p>", "a"),
    "markdown-it's footnote": (
        '<p>a<sup class="footnote-ref"><a href="#fn1">[1]</a></sup></p><section class="footnotes">'
        '<ol><li><p>b <a href="#fnref1" class="footnote-backref">↩︎</a></p></li></ol></section>',
        "a[1]\n\n1. b",
    ),
    "docutils' footnote": (
        '<aside class="footnote"><span class="label">[<a role="doc-backlink" href="#r">1</a>]</span><p>b</p></aside>',
        "[1] b",
    ),
    "older docutils' footnote": (
        '<table class="docutils footnote"><tr><td class="label"><a class="fn-backref" href="#r">[1]</a></td><td>b</td></tr></table>',
        "[1] b",
    ),
    "tasks": (
        '<ul><li><input type="checkbox" checked> a<li><input type="checkbox"> b</ul>',
        "- ☑ a\n- ☐ b",
    ),
    "a countdown": ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
    "Quill's lists": (
        '<ol><li data-list="ordered">a<li data-list="bullet" class="ql-indent-1">b<li data-list="ordered">c</ol>',
        "1. a\n   - b\n2. c",
    ),
    "details": ("<details><summary>a</summary>b</details>c", "a\n\nb\n\nc"),
    "unknown blocks": (
        "<x-card>a</x-card><x-card>b</x-card><section>c</section>d",
        "a\n\nb\n\nc\n\nd",
    ),
    "an unknown tag in a line": ("<p>a <x-term>b</x-term>.</p>", "a b."),
    "an empty block": ("a<div></div>b", "a\n\nb"),
    "ruby": ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>", "漢(kan)"),
    "an icon": ('<p><svg class="octicon"><path/></svg>a</p>', "a"),
    "Ghost's bookmark": (
        '<a class="kg-bookmark-container" href="https://a.example/"><div class="kg-bookmark-title">T</div>'
        '<span class="kg-bookmark-author">A</span><span class="kg-bookmark-publisher">P</span></a>',
        "T (https://a.example/)\n\nA · P",
    ),
    "tags that never close": ("<div><b>" * 3000 + "a<script type='text/json'>x</script>", "a"),
}


@pytest.mark.parametrize("html, text", AS_TEXT.values(), ids=AS_TEXT)
def test_content_that_arrives_whole(convert, html, text):
    converted = convert(html)
    assert (converted.text, converted.warnings) == (text, [])


@pytest.mark.parametrize(
    "html, label, url",
    [
        ("<mjx-container><svg></svg></mjx-container>", "formula", URL),
        ("<svg><title>A chart</title><rect/></svg>", "A chart", URL),
        ('<pre class="mermaid">a --> b</pre>', "picture", URL),
        ('<svg viewBox="0 0 60 30"><rect/></svg>', "picture", URL),
        ("<canvas></canvas>", "embedded content", URL),
        ('<p>Rated <svg width="16"><path/></svg> today</p>', "on the site", URL),
        ('<table><tr><td>a<td><svg width="16"><path/></svg></table>', "on the site", URL),
        ("<x-globe></x-globe>", "embedded content", URL),
        ('<iframe src="https://maps.example/embed" title="A map"></iframe>', "A map", URL),
        ("<form><input><button>Send</button></form>", "form", URL),
        ('<img src="data:image/svg+xml;base64,PHN2Zy8+" alt="A plan">', "A plan", URL),
        ('<img src="file:///home/a.png">', "picture", URL),
        (
            '<script src="https://gist.github.com/a/1.js"></script>',
            "embedded",
            "https://gist.github.com/a/1",
        ),
        (
            '<video poster="/a.jpg"><source src="/a.mp4"></video>',
            "Watch",
            "https://blog.example/a.mp4",
        ),
        ('<iframe src="//player.vimeo.com/video/12"></iframe>', "Watch", "https://vimeo.com/12"),
        (
            '<oembed url="https://youtu.be/sample_0123?t=9"></oembed>',
            "Watch the video",
            "https://www.youtube.com/watch?v=sample_0123&t=9",
        ),
        (
            '<div class="kg-audio-card"><audio src="/a.mp3"></audio><div class="kg-audio-title">Rain</div>0:00</div>',
            "Rain",
            "https://blog.example/a.mp3",
        ),
    ],
)
def test_what_mail_cannot_show_becomes_a_labelled_link_and_a_warning(convert, html, label, url):
    converted = convert(html)
    assert label in converted.words_in("a")[-1]
    assert set(converted.values("a", "href")) == {url}
    assert len(converted.warnings) == 1


@pytest.mark.parametrize(
    "html",
    [
        '<img src="/blank.gif" data-src="/a.jpg">',
        '<img data-lazy-src="/a.jpg"><noscript><img src="/a.jpg"></noscript>',
        '<noscript><img src="/a.jpg"></noscript><img src="data:image/gif;base64,R0lGOD">',
        '<img srcset="/s.jpg 80w,/a.jpg 1200w, /xl.jpg 3000w">',
        '<picture><source type="image/avif" srcset="/a.avif"><source srcset="/a.jpg 2x"><img src="/a.webp"></picture>',
        '<img src="/a.jpg"><img src="/night.jpg#only-dark"><img src="/pixel" width="1" height="1">',
        '<div><div><img src="/a.jpg"></div><button>1</button><button>2</button><input></div>',
        '<div style="background-image: url(/a.jpg)">Over it</div>',
    ],
)
def test_a_picture_arrives_once(convert, html):
    assert convert(html).values("img", "src") == ["https://blog.example/a.jpg"]


@pytest.mark.parametrize(
    "html, width, height",
    [
        ('<img src="/a.jpg" width="2400" height="1200">', "536", None),
        ('<p>Look: <img src="/a.jpg"></p>', "536", None),
        ('<ul><li><img src="/a.jpg"></li></ul>', "510", None),
        ('<img src="/a.jpg" width="50%">', "268", None),
        ('<img src="/a.jpg" width="72" style="width: 24px">', "24", None),
        ('<img src="/a-300x200.jpg">', "300", None),
        ('<img src="/static/small.png">', "90", None),
        ('<img src="/static/../secret.png">', "536", None),
        ('<img src="https://ci.example/badge.png">', None, None),
        ('<img src="/a.png" class="emoji" width="72" height="72">', None, "18"),
        ('<img src="/a.png" class="emoji" width="20" height="20">', None, "20"),
        ('<img src="/a.png" style="max-height: 1em">', None, "18"),
        ('<img src="/static/small.png" style="max-height: 120px">', "90", None),
        ('<p>So <img src="/a.png" style="height: 1em"> good</p>', None, "18"),
        (f'<img src="data:image/png;base64,{base64.b64encode(png(120)).decode()}">', "120", None),
    ],
)
def test_an_image_has_the_size_that_outlook_needs(blog, convert, html, width, height):
    (blog.folder / "static").mkdir()
    (blog.folder / "static/small.png").write_bytes(png(90))
    (blog.folder / "secret.png").write_bytes(png(90))
    converted = convert(html)
    assert converted.values("img", "width") + converted.values("img", "height") == [width, height]


@pytest.mark.parametrize(
    "html, selector",
    [
        ("<pre>a</pre>", "td.code > pre"),
        ("<blockquote>a</blockquote>", "td.quote > blockquote"),
        (
            '<div class="admonition"><p class="admonition-title">a</p></div>',
            "td.callout > .callout-title",
        ),
        ('<a class="wp-block-button__link" href="/">a</a>', "td.button > a"),
        ('<div class="output_stream"><pre>a</pre></div>', "td.output"),
        ("<figure><figcaption>a</figcaption></figure>", "div.figure > div.caption"),
        ("<p>Python چیست و چرا مهم است</p><p dir=ltr>b</p><p>a</p>", "p:not([dir])"),
        ("<strike>a</strike>", "s"),
        ('<span style="text-decoration: line-through">a</span>', "s"),
        ('<span class="docutils literal">a</span>', "code"),
        ('<span style="font-weight: 700; color: #c00">a</span>', "b > .colored"),
        ('<p class="ql-align-center">a</p>', "p[align=center]"),
        ('<pre><span class="token keyword">a</span></pre>', "span.k"),
        ("<table><tr><th>a<td></table>", "th[align=left]"),
    ],
)
def test_formatting_arrives(convert, html, selector):
    assert convert(html).words_in(selector) == ["a"]


PLAYER = (
    '<div class="animation"><img id="frame"><br><input type="range"><button>–</button>'
    '<button><img src="data:image/png;base64,AAAA"></button><form><input type="radio"> Loop</form></div>'
    "<script>anim = new Animation(frames)</script>"
)
CHART = "<div><script>Plotly.a()</script></div><div><script>Plotly.newPlot()</script></div>"
STARS = "<p>" + '<svg class="icon-star" aria-hidden="true"><path/></svg>' * 5 + "</p>"


@pytest.mark.parametrize("html", [PLAYER, CHART, STARS])
def test_a_widget_gives_one_link_and_nothing_else(convert, html):
    converted = convert(html)
    assert converted.words_in("a") == [converted.tree.text().strip()] and converted.warnings


def test_a_picture_with_no_alt_text_leaves_a_trace_in_the_text(convert):
    assert (
        convert('<p>a <img src="/a.png"> <img src="/b.png" alt="b"></p>').text == "a [picture] [b]"
    )


def test_only_outlook_gets_breaks_in_a_long_line_of_code(convert):
    line = "    call(" + "argument, " * 12 + "x" * 70 + ")"
    converted = convert(f"<pre>short\n<span class=k>if</span>{line}</pre>")
    assert converted.words_in("pre") == [converted.text] == [f"short\nif{line}"]
    for_outlook = re.sub("<!.*?->", "\n", str(converted.html))
    assert max(map(len, re.sub("<.*?>", "", for_outlook).split("\n"))) <= 60


def test_an_image_keeps_its_share_of_a_narrower_column(convert):
    assert convert('<img src="/a.jpg" width="50%">').values("img", "style") == ["width:50%"]


def test_a_gallery_is_rows_of_thumbnails(convert):
    figures = "".join(f'<figure><img src="/{n}.jpg"></figure>' for n in range(5))
    converted = convert(f'<figure class="wp-block-gallery">{figures}</figure>')
    assert [len(row.css("img")) for row in converted.tree.css("tr")] == [3, 2]
    assert set(converted.values("img", "width")) == {"170"}


def test_a_wide_table_is_split_and_each_value_keeps_its_row_and_column(convert):
    columns = range(8)
    head = '<tr><th rowspan="2">Site<th colspan="8">Depth<tr>' + "".join(
        f"<th>Column{n}" for n in columns
    )
    body = "".join(f"<tr><td>{row}" + "".join(f"<td>{row}{n}" for n in columns) for row in "AB")
    converted = convert(f"<table>{head}{body}</table>")
    found = set()
    for table in converted.tree.css("table"):
        group, names, *rows = ([cell.text() for cell in row.iter()] for row in table.css("tr"))
        assert set(group[1:]) == {"Depth"}
        found |= {(row[0], names[n], row[n]) for row in rows for n in range(1, len(row))}
    assert found == {(row, f"Column{n}", f"{row}{n}") for row in "AB" for n in columns}
    assert len(converted.tree.css("table")) > 1


def test_the_opening_is_prose(convert):
    html = (
        '<div class="toc"><ul><li>Contents</li></ul></div><h2>Heading</h2><pre>code</pre>'
        '<p>One.<sup><a href="#fn1">1</a></sup></p><p>10<sup>-3</sup> <del>9</del></p><div class="footnotes">Note</div>'
    )
    assert convert(html).body.opening == "One. 10^-3 ~9~"


def test_nothing_unsafe_gets_through(convert):
    converted = convert(
        '<a href="javascript:a()" onclick="a()">a</a><a href="cid:x">b</a><img src="x" onerror="a()">'
        '<p class="button" color="red;position:fixed" style="position:fixed">&lt;script&gt;</p>'
    )
    assert not re.search(r"javascript|cid:|a\(\)|fixed|button|<script", converted.html)


# WORD and PICTURE are numbered afterwards, in reading order. SECRET must never arrive.
LEAVES = [
    " WORD ",
    "<p>WORD</p>",
    "<h2>WORD</h2>",
    "<hr>",
    "<img src=/PICTURE.png>",
    "<img src=/blank.gif data-src=/PICTURE.png>",
    "<picture><img src=/PICTURE.png></picture>",
    "<pre><span class=k>WORD</span>\nWORD</pre>",
    "<x-new> WORD </x-new>",
    "<section>WORD</section>",
    "<p hidden>SECRET</p>",
    "<span style='display:none'>SECRET<img src=/SECRET.png></span>",
]
FRAMES = [
    *(f"<{tag}>%s</{tag}>" for tag in "div article x-card aside figure blockquote center".split()),
    *(f"<{tag}>%s</{tag}>" for tag in "b span font label details fieldset nav marquee".split()),
    *(
        f"<div class={name}>%s</div>"
        for name in "admonition footnotes gallery toc highlight prompt kg-callout-text".split()
    ),
    "<ul><li>%s</li></ul>",
    "<ol reversed><li data-list=bullet class=ql-indent-2>%s</li></ol>",
    "<dl><dt>WORD</dt><dd>%s</dd></dl>",
    "<table><caption>WORD</caption><tr><td>%s</td></tr></table>",
    "<table><tr><th>WORD</th><td>%s</td></tr></table>",
    "<span style='font-weight:bold;color:red'>%s</span>",
]
posts = st.recursive(
    st.sampled_from(LEAVES),
    lambda inner: st.builds(
        lambda frame, parts: frame % "".join(parts),
        st.sampled_from(FRAMES),
        st.lists(inner, min_size=1, max_size=4),
    ),
    max_leaves=20,
)


@settings(max_examples=150)
@given(st.lists(posts, min_size=1, max_size=4))
def test_every_visible_word_and_picture_arrives_once_and_in_order(convert, parts):
    expected = []

    def number(found):
        expected.append(f"{found[0][0].lower()}{len(expected)}x")
        return expected[-1]

    converted = convert(re.sub("WORD|PICTURE", number, "".join(parts)))
    assert re.findall(r"\b[wp]\d+x\b|SECRET", converted.html) == expected
    assert re.findall(r"\bw\d+x\b|SECRET", converted.text) == [w for w in expected if w[0] == "w"]
