import os
import resource
import signal
import subprocess

import pytest

from tests.cli.running import command, run

MANY = "".join(f"term {number}\n" for number in range(500_000))


def test_top_of_a_pipe_and_of_a_column(write):
    assert (
        run("top", "-", "-k", 2, input="b\r\na, b\nb\n\nc").stdout == 'term,count\nb,2\n"a, b",1\n'
    )
    log = write("Land;Query;n\nde;Tee;2\nde;TEE mit;0.5\nfr;thé;1\n")
    options = ["--by", "land", "--weight", "n", "--fold", "text", "--split", r"\s+", "--all"]
    assert run("top", log, *options).stdout == "Land,term,count\nde,tee,2.5\nde,mit,0.5\nfr,thé,1\n"


def test_a_full_spill_disk_gives_no_answer(write, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    path = write(MANY, "terms.txt")
    done = run("top", path, "--memory", "4MB", status=2, preexec_fn=limit_files)
    assert (done.stdout, "Cannot spill" in done.stderr) == ("", True)


@pytest.mark.parametrize("ending", ["success", "failure", signal.SIGINT, signal.SIGKILL])
def test_no_spill_file_is_left(tmp_path, ending):
    arguments = command("top", "-", "--memory", "1MB", "--all")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        arguments, env=os.environ | {"TMPDIR": str(tmp_path)}, **pipes
    ) as process:
        process.stdin.write(MANY.encode())  # Returns once most of it has been read, and spilled.
        process.stdin.flush()
        if isinstance(ending, int):
            process.send_signal(ending)
        output, errors = process.communicate(b"\xff" * (ending == "failure"))
    assert (process.returncode == 0) == (ending == "success") == (output.count(b"\n") == 500_001)
    assert b"Traceback" not in errors
    assert list(tmp_path.iterdir()) == []
