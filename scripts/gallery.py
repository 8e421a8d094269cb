"""Generate the gallery from the families: python scripts/gallery.py > docs/gallery.md"""

import inspect

from pagergym.envs import registry

HEAD = """\
# Gallery of incidents

`scripts/gallery.py` generates this page. It gives the answers away, so keep it from your agents.
Training draws skip reserved families.

| family | severity | what is wrong |
| --- | --- | --- |"""


def main() -> None:
    families = registry.families("incident")
    print(HEAD)
    for name, family in sorted(families.items(), key=lambda item: (item[1].severity, item[0])):
        story = " ".join(inspect.getdoc(family.draw).split())
        label = f"`{name}`{' (reserved)' * family.reserved}"
        print(f"| {label} | {family.severity} | {story} |")


if __name__ == "__main__":
    main()
