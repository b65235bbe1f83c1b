"""Uses each feature of the real host, and prints as JSON what is blocked and what refused."""

import json

from planrunner.core.errors import Unsupported
from planrunner.host import features
from planrunner.host.native import open_host
from planrunner.host.protocol import Mode, Policy
from tests.host.helpers import allocated


def refusals(host):
    """The reason that each feature gives for not working."""
    node = host.machine.memory_nodes[0]
    bind = Policy(Mode.BIND, (node,))
    found = {}
    with allocated(host, 1) as pages:
        uses = {
            features.THREAD_POLICY: lambda: host.set_policy(Policy()),
            features.READ_POLICY: host.get_policy,
            features.RANGE_POLICY: lambda: host.release(host.allocate(1, bind), 1),
            features.AFFINITY: lambda: host.run_on(host.allowed_cpus()),
            features.CURRENT_CPU: host.current,
            features.PAGE_QUERY: pages.nodes,
            features.PAGE_MOVE: lambda: pages.fill().move(node),
            features.HUGE_PAGES: lambda: host.release(host.allocate(2 << 20, huge_pages=True), 1),
        }
        for feature in features.ALL:
            try:
                uses[feature]()
            except Unsupported as reason:
                found[feature] = str(reason)
    return found


if __name__ == "__main__":
    host = open_host()
    print(json.dumps({"blocked": host.machine.blocked, "refusals": refusals(host)}))
