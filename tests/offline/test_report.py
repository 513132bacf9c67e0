from html.parser import HTMLParser

from tests.support.evaluating import evaluate, texts, write_lines


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_holds_its_charts_and_figures_and_loads_nothing(table, tmp_path):
    models = "--model", "gaussian", "--model", "mixed"
    results = evaluate(table, *models, "--label-share", 0.5, "--report", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert page.tags.count("svg") == 5
    assert all(link.startswith("#") for link in page.links)
    assert {"last label", "majority", "ROC", "Reliability", "Confusion of mixed"} <= {*page.texts}
    for result in results:
        shown = result["accuracy"], result["coverage"], result["all_events"]["accuracy"]
        assert {f"{rate:.2%}" for rate in shown} <= {*page.texts}


def test_labels_and_file_names_stay_text(tmp_path):
    labels = "<script>alert(1)</script>", '"><img src=x>', r"$\frac{$", "是 &amp;"
    source = write_lines(tmp_path / "<b>bold.jsonl", texts(60, labels))
    evaluate(source, "--report", tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert not {"script", "img", "b"} & {*page.tags}
    assert {*labels, source.name} <= {*page.texts}
