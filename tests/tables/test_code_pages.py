# ruff: noqa: RUF001
from io import BytesIO

import pytest

from app.limits import Limits
from app.schemas.table import NO_FILE_OPTIONS
from app.tables.files import read_file
from tests.calls import refusal


def loans(labels, others=""):
    header = "town,x" + ",other" * others.count(",")
    return header + "\n" + "".join(f"{label},1{others}\n" for label in labels * 10)


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1252", ["Zürich", "Nîmes", "Évry"]),
        ("cp1252", ["Müller", "Muñoz", "Søren"]),
        ("cp1252", ["Forlì", "Cantù"]),
        ("cp1252", ["Málaga", "A Coruña", "León"]),
        ("cp1252", ["<£500", "£500+"]),
        ("cp1252", ["1º", "2ª", "50 m²"]),
        ("cp1250", ["Praha", "Plzeň", "České Budějovice", "Děčín", "Třebíč", "Přerov"]),
        ("cp1250", ["Łódź", "Kraków"]),
        ("cp1251", ["Київ", "Львів"]),
        ("cp1251", ["да", "на"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("cp1254", ["kiracı", "ev sahibi"]),
        ("cp932", ["東京", "大阪", "持ち家"]),
        ("gbk", ["北京", "上海", "租房"]),
        ("cp949", ["서울", "부산"]),
        ("utf-16-le", ["Łódź", "Bern"]),
    ],
)
def test_common_code_pages_need_no_option(read, encoding, labels):
    assert read(loans(labels).encode(encoding)).levels("town").labels == labels


@pytest.mark.parametrize(
    ("encoding", "labels", "others"),
    [
        ("cp1250", ["Győr", "Pécs"], ",12000,debt consolidation,Contents Verified"),
        ("cp1251", ["да", "нет"], ",12000,debt consolidation,Contents Verified"),
        ("cp1250", ["Plzeň", "Přerov"], ""),
        ("mac-roman", ["Köln", "München"], ""),
        ("cp850", ["Köln", "Gießen"], ""),
        ("koi8-r", ["Москва", "аренда"], ""),
        ("iso8859-2", ["Śląsk", "Świętokrzyskie", "Dolnośląskie"], ""),
        ("cp1258", ["Hà Đông", "Sơn La"], ""),
    ],
)
def test_a_column_that_reads_two_ways_is_refused_with_both(read, encoding, labels, others):
    content = loans(labels, others).encode(encoding)
    table = read(content)
    assert table.kind("x") == "numeric"
    error = refusal(table.levels, "town")
    assert (error.code, error.choices[1]) == ("ambiguous_encoding", encoding)
    assert any(label in error.detail for label in labels)
    assert read(content, encoding=encoding).levels("town").labels == labels


def test_a_few_western_words_are_never_taken_for_others(read):
    error = refusal(lambda: read(loans(["Tromsø", "Bodø"]).encode("cp1252")).levels("town"))
    assert error.choices == ["cp1252", "cp1257"]


@pytest.mark.parametrize("sign", "£¥€")
def test_amounts_that_excel_saves_with_a_western_sign_are_numbers(read, sign):
    amounts = range(500, 9000, 250)
    text = "bad,amount\n" + "".join(f'0,"{sign}{amount:,}.00"\n' for amount in amounts)
    assert read(text.encode("cp1252")).numbers("amount").values.tolist() == list(amounts)


def test_an_accent_is_read_wherever_it_falls(read):
    start = "town,x\n" + "Bern,1\n" * 37_447
    for padding in range(5, 10):
        text = start + "K" * padding + "öln,2\n"
        assert read(text).levels("town").labels[1] == "K" * padding + "öln"
    assert read((start + "Köln,2\n").encode("cp1252")).levels("town").labels == ["Bern", "Köln"]
    late = read((start + "Казань,2\n").encode("cp1251"))
    assert "Казань" in refusal(late.levels, "town").detail


def test_a_named_encoding_is_used_or_refused(read):
    content = "town\nм\nж\n".encode("koi8-r")
    assert read(content, encoding="koi8-r").levels("town").labels == ["м", "ж"]
    declared = read_file(BytesIO(content), NO_FILE_OPTIONS, Limits(), "koi8-r")
    assert declared.levels("town").labels == ["м", "ж"]
    for encoding in ("utf-8", "zip", "klingon"):
        assert refusal(lambda e=encoding: read(content, encoding=e)).code == "unreadable_file"


def test_files_in_two_encodings_that_were_joined_are_refused(read):
    content = loans(["Zürich", "Köln"]).encode() + "Genève,1\n".encode("cp1252")
    assert refusal(lambda: read(content).levels("town")).code == "ambiguous_encoding"
