"""The flags in the manual pages, against the table of flags that --help is made from."""

import re

import pytest

from program import ROOT, run

PAGES = {"get": "drilltop-get.1", "why": "drilltop-why.1", "serve": "drilltop-serve.1"}
FLAG = r"(?<![\w-])(--[a-z][a-z-]*|-\w)\b"
# A second spelling has no line in the help.
SPELLINGS = {"--no-colour"}


def in_help(*command):
    """Each flag, with its letter or None."""
    found = re.findall(r"^  (?:(-\w),|   ) (--[a-z-]+)", run(*command, "--help").stdout.decode(),
                       re.MULTILINE)
    return {name: letter or None for letter, name in found}


def entries(page):
    """For each entry of the page that is about flags, those that its heading names."""
    text = re.sub(r"\\f[BIRP]", " ", (ROOT / "man" / page).read_text()).replace("\\-", "-")
    headings = re.findall(r'^\.T[PQ].*\n\.B[IR]? "?(-[-\w].*)', text, re.MULTILINE)
    return [re.findall(FLAG, heading) for heading in headings]


def in_pages(*pages):
    return {flag for page in pages for entry in entries(page) for flag in entry}


def spellings(flags):
    return {*flags, *filter(None, flags.values())}


def test_the_pages_describe_each_flag_and_no_other():
    assert in_pages("drilltop.1", *PAGES.values()) == spellings(in_help()) | SPELLINGS


@pytest.mark.parametrize("command", PAGES)
def test_a_command_takes_the_flags_on_its_page(command):
    taken = spellings(in_help(command))
    assert set() < in_pages(PAGES[command]) <= taken <= in_pages(PAGES[command], "drilltop.1")


@pytest.mark.parametrize("page", ["drilltop.1", *PAGES.values()])
def test_a_letter_stands_with_its_own_name(page):
    flags = in_help()
    for entry in entries(page):
        for name in entry:
            assert flags.get(name) in (None, *entry)
