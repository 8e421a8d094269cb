"""Generate the gallery from the families: python scripts/gallery.py > docs/gallery.md"""

import inspect

from pagergym.envs import registry
from pagergym.envs.incident.task import IncidentTask

HEAD = """\
# Gallery of incidents

`scripts/gallery.py` generates this page. It gives the answers away, so keep it from your agents.
Each page is the one that `incident/FAMILY/easy/train/0` sends.
Training draws skip reserved families.

| family | severity | the page | what is wrong |
| --- | --- | --- | --- |"""


def main() -> None:
    families = registry.families("incident")
    print(HEAD)
    for name, family in sorted(families.items(), key=lambda item: (item[1].severity, item[0])):
        fault = IncidentTask.draw(registry.resolve(f"incident/{name}/easy/train/0"), families).own
        story = " ".join(inspect.getdoc(fault).split())
        label = f"`{name}`{' (reserved)' * family.reserved}"
        print(f"| {label} | {family.severity} | {fault.page} | {story} |")


if __name__ == "__main__":
    main()
