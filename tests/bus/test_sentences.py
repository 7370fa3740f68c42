from vagus.bus.topics.sentences import Sentence, as_clauses, edited, say
from vagus.text import cut, mask_secrets

SECRET = "ghp_" + "a1B2" * 9


def test_a_sentence_has_its_english_and_keeps_its_values_apart():
    inner = say("test.ran", "{0} ran", "a {1} b; c.")
    assert as_clauses([inner, "", "then"]) == Sentence("clauses", "a {1} b; c. ran; then", (inner, "then"))
    assert inner.values == ("a {1} b; c.",) and not as_clauses([])


def test_masking_reaches_every_value_and_keeps_the_code():
    masked = edited(as_clauses([say("test.sent", "it sent {0}", SECRET)]), mask_secrets)
    assert masked.values[0].code == "test.sent" and SECRET not in repr(masked)


def test_a_value_keeps_nothing_that_an_edit_took_from_the_text():
    assert edited(say("test.sent", "it sent {0}", "all of it"), lambda text: cut(text, 12)) == "it sent all…"
