"""Runs the benchmarks that are named, or all of them, each in a fresh process."""

import subprocess
import sys

ALL = (
    *("mail_quality", "mail_feedback", "mail_users", "backlog", "challengers", "drift"),
    *("service", "cores", "latency", "snapshots", "start", "spamd", "serve", "single_machine"),
    *("mail_speed", "evaluate", "models", "mapping", "soak"),
)

if unknown := set(sys.argv[1:]) - set(ALL):
    sys.exit(f"There is no benchmark {min(unknown)}: choose from {', '.join(ALL)}")
failed = []
for name in sys.argv[1:] or ALL:
    print(f"\n## {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
