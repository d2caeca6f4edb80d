import pytest
from sklearn.feature_extraction.text import CountVectorizer

from metadask.common.credentials import without_secrets
from metadask.common.identity import identify


@pytest.mark.parametrize(
    "text",
    [
        "cannot reach postgresql://{}@db.example.org/runs",
        "401 for https://example.org/fit?model=a&access_token={}&page=2",
        "https://example.org/a.csv?X-Amz-Signature={}",
        "https://example.org/v1?key={}",
        "Remote(api_key='{}', depth=3)",
        "bad settings: {{'secret': '{}', 'anon': False}}",
        "sent Bearer {} twice",
        '{{"accessToken":"{}"}}',
        "password: {}",
        "PGPASSWORD={} psql",
        "token=b'{}'",
        "AWS_SECRET_ACCESS_KEY={} is wrong",
    ],
)
def test_a_secret_goes_and_the_rest_stays(text):
    assert without_secrets(text.format("dummy-value")) == text.format("(hidden)")


@pytest.mark.parametrize(
    "text",
    ["KeyError: 'token'", "sorted(key=len)", "https://example.org/@me?page=2", "tokenizer=f"],
)
def test_other_text_is_unchanged(text):
    assert without_secrets(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "{'Authorization': 'Bearer abc-dummy'}",
        "Authorization: Token dummy",
        "password='ab; dummy'",
        "ftp://me:p@dummy@example.org",
    ],
)
def test_a_secret_of_several_parts_goes_whole(text):
    assert "dummy" not in without_secrets(text)


@pytest.mark.parametrize(
    "parameters",
    [
        {"signature": {"depth": 10}},
        {"pad_token": "<pad>"},
        {"per_token": {"weight": 2}},
        {"model": "abfs://container@account/model"},
    ],
)
def test_what_only_looks_like_a_secret_stays_in_an_identity(parameters):
    assert identify(parameters) == parameters


def test_secrets_are_no_part_of_an_identity():
    assert identify({"hf_token": "a", "headers": {"X-Api-Key": "b"}, "url": "s3://c:d@bucket"}) == {
        "hf_token": "(hidden)",
        "headers": {"X-Api-Key": "(hidden)"},
        "url": "s3://(hidden)@bucket",
    }
    assert set(identify({"clientSecret": "a", "auth": ("me", "b")}).values()) == {"(hidden)"}
    assert identify({"class_weight": {"secret": 2}}) == {"class_weight": {"secret": 2}}
    assert identify(CountVectorizer(token_pattern="a"))["token_pattern"] == "a"
