"""What the supervisor keeps of a long output."""

from repromatrix.backends.supervisor import Output


def test_no_line_is_kept_in_part_since_half_a_path_could_not_be_masked(tmp_path):
    line = '  File "/home/kim/project/train.py", line 12'
    path = tmp_path / "output"
    path.write_text(f"{line}\n" * 10_000)
    with path.open("rb") as file:
        output = Output(file.fileno())
        while output.is_open:
            output.read()
    (gap,) = set(output.text().splitlines()) - {line}
    assert gap.endswith("bytes left out ...]")
