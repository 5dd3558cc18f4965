"""check.py SOURCE COMMAND...: the program must fail, and at just the lines that SOURCE marks.

A line that ends in `// Fails: TEXT` must be reported by its number, with TEXT soon after.
"""

import re
import subprocess
import sys
from pathlib import Path

source = Path(sys.argv[1])
ran = subprocess.run(sys.argv[2:], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
print(ran.stdout)

expected = {
    number: line.partition("// Fails: ")[2]
    for number, line in enumerate(source.read_text().splitlines(), 1)
    if "// Fails: " in line
}
heading = re.escape(source.name) + r":(\d+): (?:Failure|FAILED|ERROR|nobody)"
reported = {
    int(found[1]): ran.stdout[found.start():][:400] for found in re.finditer(heading, ran.stdout)
}

if ran.returncode <= 0:
    sys.exit(f"the status is {ran.returncode}, and not that of a failed test")
if reported.keys() != expected.keys():
    sys.exit(f"expected failures at {sorted(expected)}, but got them at {sorted(reported)}")
if "unknown file" in ran.stdout:
    sys.exit("a failure has no place")
for number, text in expected.items():
    if text not in reported[number]:
        sys.exit(f"the failure at line {number} does not say '{text}'")
