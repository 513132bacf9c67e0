"""The tokeniser's two kernels: the whole one, and the one that is compiled until HTML comes."""

from stream_nb import MailFeatures
from stream_nb.features import tokeniser

MAIL = "Subject: Pаyment\n\nSee http://xn--bcher-kva.example, 发票".encode()


def test_both_give_the_same_features_and_release_the_gil(monkeypatch):
    features = MailFeatures()
    assert "bold" in features.transform_one(b"\n<p><b>bo</b>ld").names().values()
    whole = features.transform_one(MAIL).ids.tolist()
    monkeypatch.setattr(tokeniser, "is_compiled", lambda _: False)
    assert features.transform_one(MAIL).ids.tolist() == whole
    for kernel in tokeniser.whole_tokeniser, tokeniser._without_html:
        assert kernel.overloads
        assert kernel.targetoptions["nogil"]
