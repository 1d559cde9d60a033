"""Tables and fields of other parts, which are exported with no code of their own."""

import subprocess

from metrics import export
from program import ROOT
from trees import machine, series

SNMP = "Tcp: CurrEstab InSegs\nTcp: 3 70\n"


def build(directory, source):
    subprocess.run(["cc", "-shared", "-fPIC", "-I", ROOT / "include", "-o", directory / "plugin.so",
                    ROOT / source], check=True)
    return "--plugin", directory / "plugin.so"


def test_a_plugins_table_is_exported_with_the_rest(tmp_path):
    page = export(*series(tmp_path, machine(0) | {"proc/net/snmp": SNMP}),
                  *build(tmp_path, "examples/snmp_plugin.c")).lint()
    assert {name: page(name) for name in page.types if name.startswith("snmp")} == {
        "snmp_tcp_established": 3, "snmp_tcp_rx_segments_total": 70}
    assert "cpu" in page.tables()
