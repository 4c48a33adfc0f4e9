import pytest

from repromatrix.backends.docker.engine import Engine
from repromatrix.backends.hardware import instruction_sets, instruction_sets_in

X86 = "cpu family\t: 25\nflags\t\t: fpu fma hypervisor avx2 md_clear avx avx512_bf16 amx_tile\n"


@pytest.mark.parametrize(
    ("cpu_info", "expected"),
    [
        (X86 + "vmx flags\t: ept\n" + X86, "amx_tile avx avx2 avx512_bf16 fma"),
        ("Features\t: fp asimd aes asimddp ssbs sve sveaes svebf16", "asimd asimddp sve svebf16"),
        ("cpu\t\t: POWER10 (architected), altivec supported", "altivec power10"),
        ("flags\t\t: fpu sse2 hypervisor", "none"),
        ("", ""),
    ],
)
def test_only_the_flags_that_choose_kernels_count(cpu_info, expected):
    assert instruction_sets_in(cpu_info) == expected


def test_each_backend_records_them(backend):
    assert backend.host().instruction_sets == instruction_sets()


def test_an_engine_on_another_machine_is_asked_through_a_container(engine, monkeypatch):
    monkeypatch.setattr(Engine, "is_on_this_machine", False)
    assert engine.plain.host().instruction_sets == instruction_sets()
