"""Asks brAIn about calls from Python, through one `brain check` that keeps running.

python3 ask_brain.py HOUSE SETTINGS
"""

import json
import subprocess
import sys

house, settings = sys.argv[1:]
command = ["brain", "check", "--batch", "-", "--house", house, "--settings", settings]
brain = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def may_call(action: str, entity_id: str) -> bool:
    assert brain.stdin and brain.stdout
    domain, service = action.split(".")
    call = {"domain": domain, "service": service, "data": {"entity_id": entity_id}}
    print(json.dumps({"call": call, "channel": "client:act"}), file=brain.stdin, flush=True)
    answer = json.loads(brain.stdout.readline())
    # An allowed call can still need a person's yes, which `card` says.
    return answer["verdict"] == "allow" and not answer["card"]


print("The hall light:", may_call("light.turn_on", "light.hall"))
print("The welcome script:", may_call("script.turn_on", "script.welcome"))
brain.communicate()
