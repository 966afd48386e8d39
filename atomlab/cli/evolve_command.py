"""Evolve a controller for a task.

examples:
  atomlab evolve cartpole
  atomlab evolve LunarLander-v3 --strategy cma --population 64 --workers 2 --out runs/lander
  atomlab evolve examples/vacuum.py:task --hidden 32
"""

import argparse
from dataclasses import replace
from typing import Any

from atomlab.cli import options, task_names
from atomlab.monitoring import Monitor
from molecules import dense, recurrent
from organisms import Run, evolve, resume, rollout, stack
from organisms.evolution.champions import confirm
from organisms.evolution.scoring import Scorer
from organisms.evolution.strategies import STRATEGIES
from quarks import derive
from quarks.checks import known


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("task", metavar="TASK", help=task_names.HELP)
    add("--strategy", default="genetic", metavar="S", help=f"{', '.join(STRATEGIES)} (genetic)")
    add("--population", type=int, metavar="N", help="default: the strategy's own")
    add("--scale", type=float, metavar="X", help="the search's step size (the strategy's own)")
    add("--hidden", type=options.layer_sizes, default=[16], metavar="16,16", help="layers (16)")
    add("--recurrent", action="store_true", help="give the hidden layers memory")
    add("--episodes", type=int, default=1, metavar="N", help="for each score (1)")
    add("--raw", action="store_true", help="do not learn the observations' scale")
    add("--generations", type=int, metavar="N", help="at most (500 with a target, else 100)")
    add("--target", type=float, metavar="X", help="the score to stop at (the task's own)")
    options.add_new_run(parser)


def execute(args: argparse.Namespace) -> None:
    task = task_names.find_task(args.task)
    given = options.given(args, "population", "scale")
    strategy = STRATEGIES[known("strategy", args.strategy, STRATEGIES)](**given)
    hidden = [(recurrent if args.recurrent else dense)(size, "tanh") for size in args.hidden]
    if args.recurrent and not hidden:
        raise ValueError("--recurrent needs a hidden layer, but --hidden is 0. Try --hidden 8.")
    target = task.target if args.target is None else args.target
    budget = 100 if target is None else 500
    notes = {"task": args.task, "episodes": args.episodes, "normalize": not args.raw}
    watch = options.new_monitor(args, args.task, notes)
    with options.executor(args) as executor:
        run = evolve(
            stack(task.inputs, *hidden, dense(task.outputs), seed=args.seed),
            rollout(task, args.episodes, normalize=not args.raw, engine=args.engine),
            strategy=strategy,
            generations=budget if args.generations is None else args.generations,
            seed=args.seed,
            target=target,
            executor=executor,
            watch=watch,
        )
    _report(args, watch, task, run)


def carry_on(args: argparse.Namespace, run: Run, notes: dict[str, Any], watch: Monitor) -> None:
    task = task_names.noted_task(notes, args.task)
    if args.epochs is not None:
        raise ValueError("This run evolves, so it takes --generations, not --epochs.")
    changes = {"generations": args.generations}
    if args.generations is not None and run.stop == "target":
        changes["target"] = None  # asked for more than solving it
    fitness = rollout(task, notes.get("episodes", 1), normalize=notes.get("normalize", False))
    with options.executor(args) as executor:
        run = resume(run, fitness, engine=args.engine, executor=executor, watch=watch, **changes)
        still = False
        if run.plan.target is None and task.target is not None:  # the champion may be a new one
            judge = Scorer(replace(fitness, engine=run.engine), executor)
            still = confirm(run.net, judge, task.target, derive(run.plan.seed, run.generation))
    _report(args, watch, task, run, still)


def _report(
    args: argparse.Namespace, watch: Monitor, task: Any, run: Run, still_solved: bool = False
) -> None:
    target = task.target if still_solved else run.plan.target
    reached = still_solved or run.stop == "target"
    solved = reached and task.target is not None and target is not None and target >= task.target
    if target is None:
        verdict = "finished"
    else:
        verdict = (
            f"{'solved' if solved else 'met' if reached else 'fell short'} (target {target:g})"
        )
    names = ("score", "test_score", "generation", "evaluations", "stop", "engine")
    result = {"task": task.name, "solved": solved} | {name: getattr(run, name) for name in names}
    tested = "the task's one episode" if len(run.seeds) == 1 else "unseen episodes"
    text = (
        f"{task.name}: {verdict} at generation {run.generation}\n"
        f"  test score  {run.test_score:,.6g} on {tested}\n"
        f"  score       {run.score:,.6g} on the episodes that chose the champion\n"
        f"  net         {run.net.anatomy}\n"
        f"  search      {run.evaluations:,} evaluations on the {run.engine} engine"
    )
    options.report(args, watch, result, text)
