"""Messages go through gettext, and the template has them all."""

import re
import subprocess

from program import BUILD, ROOT
from sandbox import sandbox_fixture  # noqa: F401

CATALOGUE = r'''
msgid ""
msgstr "Content-Type: text/plain; charset=UTF-8\n"

msgid "unknown option '--%s'"
msgstr "ERROR '--%s'"

msgid "Bytes received"
msgstr "FIELD HELP"

msgid "print the version"
msgstr "FLAG HELP"
'''


def test_an_installed_catalogue_is_used(sandbox, monkeypatch):
    prefix = re.search(r"^prefix = (.*)", (BUILD / "Makefile").read_text(), re.M)[1]
    messages = sandbox.dir / "prefix/share/locale/xx/LC_MESSAGES"
    messages.mkdir(parents=True)
    subprocess.run(["msgfmt", "-o", messages / "drilltop.mo", "-"], input=CATALOGUE.encode(),
                   check=True)
    subprocess.run(["localedef", "-i", "en_US", "-f", "UTF-8", sandbox.dir / "en_US"], check=True)
    sandbox.run("mount", "--bind", sandbox.dir / "prefix", prefix)
    for name, value in ("LOCPATH", sandbox.dir), ("LANG", "en_US"), ("LANGUAGE", "xx"):
        monkeypatch.setenv(name, str(value))
    assert sandbox.run_drilltop("--zzz", status=2).stderr == b"drilltop: ERROR '--zzz'\n"
    assert re.search(rb"rx.bytes .* FIELD HELP", sandbox.run_drilltop("list", "net").stdout)
    metrics = sandbox.run_drilltop("--format", "prometheus").stdout
    assert b"# HELP drilltop_net_rx_bytes_total Bytes received\n" in metrics
    assert re.search(rb"--version +FLAG HELP", sandbox.run_drilltop("--help").stdout)


def messages_of(command):
    text = subprocess.run([*command, "--no-location", "--no-wrap", "-o", "-"], cwd=ROOT, check=True,
                          capture_output=True, text=True).stdout
    return {entry[entry.index("msgid "):].strip() for entry in text.split("\n\n")[1:]}


def test_the_template_is_current():
    options = re.search(r"XGETTEXT_OPTIONS = (.*)", (ROOT / "po/Makevars").read_text())[1].split()
    in_sources = messages_of(["xgettext", *options, "-f", "po/POTFILES.in"])
    assert len(in_sources) > 100
    assert messages_of(["msgcat", "po/drilltop.pot"]) == in_sources, "make -C build/po update-po"
