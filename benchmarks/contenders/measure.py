"""Runs inside a contender's environment: one job for each line read, and its CPU time on a line written.

A contender's module has `DISTRIBUTION`, and `contender(url)`, which gives a function of a question and
the earlier messages. That function prepares, unmeasured, and returns the job.
"""

import json
import sys
import time
from importlib import import_module, metadata

module = import_module(sys.argv[1])
prepare = module.contender(sys.argv[2])
version = (
    f"{module.DISTRIBUTION} {metadata.version(module.DISTRIBUTION)}" if module.DISTRIBUTION else "Steward"
)
for line in sys.stdin:
    job = prepare(*json.loads(line))
    start = time.process_time()
    answer = job()
    print(json.dumps([(time.process_time() - start) * 1000, answer, version]), flush=True)
