"""What a page of the manual shows, in the form that a test can run."""

import re
import shlex

from tests.lab.environment import CHECKOUT


def page(name):
    return (CHECKOUT / f"docs/{name}.md").read_text()


def blocks(name, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page(name), re.MULTILINE | re.DOTALL)


def commands(name):
    lines = "".join(blocks(name, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def table(name, first_heading):
    """The rows of the first table whose heading begins so."""
    text = page(name).partition(f"\n| {first_heading} |")[2].partition("\n\n")[0]
    return [[cell.strip() for cell in line.strip("|").split(" | ")] for line in text.splitlines()[2:]]
