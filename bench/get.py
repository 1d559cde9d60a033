"""Measures `drilltop get` against `cat /proc/meminfo`, among few processes and among many.

The commands take turns, without privilege, and each figure is a median. Time runs from the spawn
to the end of the wait, and CPU is the child's alone. cat starts faster in the C locale than in
any other, so both kinds are measured.

Exit status: 0, 1 if a target is missed, 2 if the benchmark could not run or is not valid.
"""

import os
import statistics
import time
from dataclasses import dataclass

import arguments
import crowd
import report
import sandbox

DRILLTOP = str(sandbox.SCRATCH / "drilltop")
CAT, MEMORY, TASK = "cat /proc/meminfo", "get mem.free", "get task.1.rss"
COMMANDS = {CAT: ["/bin/cat", "/proc/meminfo"], MEMORY: [DRILLTOP, *MEMORY.split()],
            TASK: [DRILLTOP, *TASK.split()]}
LOCALES = ("C", "C.UTF-8")
FEW = 10
LIMIT = 4
# Against cat in the same crowd. One listing of 10,000 processes would more than double it.
GROWTH_LIMIT = 1.15


@dataclass(frozen=True)
class Cost:
    """In milliseconds."""

    time: float
    cpu: float


def run_once(argv: list[str], env: dict[str, str], pipe: tuple[int, int]) -> Cost:
    start = time.perf_counter()
    pid = os.posix_spawn(argv[0], argv, env, file_actions=[(os.POSIX_SPAWN_DUP2, pipe[1], 1)])
    _, status, usage = os.wait4(pid, 0)
    elapsed = time.perf_counter() - start
    if status or not any(word.isdigit() for word in os.read(pipe[0], 1 << 16).split()):
        raise sandbox.BenchError(f"{' '.join(argv)} gave no figure")
    return Cost(1000 * elapsed, 1000 * (usage.ru_utime + usage.ru_stime))


def measure(runs: int, locale: str) -> dict[str, Cost]:
    env = {"LANG": locale, "HOME": str(sandbox.new_home({}))}
    costs: dict[str, list[Cost]] = {name: [] for name in COMMANDS}
    pipe, user = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC), os.geteuid()
    # setpriv would be timed too. The saved ID lets us back, and a child loses it at exec.
    os.setresuid(sandbox.USER, sandbox.USER, user)
    try:
        for _ in range(runs):
            for name, argv in COMMANDS.items():
                costs[name].append(run_once(argv, env, pipe))
    finally:
        os.setresuid(user, user, user)
        os.close(pipe[0])
        os.close(pipe[1])
    return {name: Cost(statistics.median(cost.time for cost in each),
                       statistics.median(cost.cpu for cost in each))
            for name, each in costs.items()}


def targets(costs: dict[tuple[int, str], dict[str, Cost]], many: int) -> list[report.Target]:
    found = []
    for (size, locale), cost in costs.items():
        where = f"{size:,} processes, {locale}"
        found += [report.Target(f"Time, {where}", cost[MEMORY].time, "cat", cost[CAT].time, LIMIT),
                  report.Target(f"CPU, {where}", cost[MEMORY].cpu, "cat", cost[CAT].cpu, LIMIT)]
    few, crowded = costs[FEW, "C"], costs[many, "C"]
    return found + [
        report.Target(f"CPU of {name} over cat, {many:,} processes",
                      crowded[name].cpu / crowded[CAT].cpu,
                      f"{FEW} processes", few[name].cpu / few[CAT].cpu, GROWTH_LIMIT)
        for name in (MEMORY, TASK)]


def main() -> int:
    parser = arguments.Parser("get", __doc__)
    parser.add_program("crowd", "build/bench/crowd")
    parser.add_count("runs", 1000, "of each command, for each figure")
    parser.add_count("processes", 10000, "the larger crowd", least=FEW + 1)
    options = parser.parse_args()
    sandbox.enter()
    sandbox.stage({"drilltop": options.drilltop, crowd.NAME: options.crowd})
    print(report.machine(), flush=True)
    costs = {}
    for size in (FEW, options.processes):
        with crowd.running(size):
            for locale in LOCALES:
                costs[size, locale] = measure(options.runs, locale)
    report.table([["ms, time / CPU", *COMMANDS],
                  *([f"{size:,} processes, {locale}",
                     *(f"{each.time:.2f} / {each.cpu:.2f}" for each in cost.values())]
                    for (size, locale), cost in costs.items())])
    judged = targets(costs, options.processes)
    report.verdicts("Target", judged)
    return 0 if all(target.met for target in judged) else 1


if __name__ == "__main__":
    sandbox.run(main)
