"""Splitting a line into fields, with regular expressions, and reading integers with `int`."""

import re


def split(text, separators, comments=True):
    """A list of (line number, fields), or the number of the first line that is malformed."""
    lines = []
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        fields = _split_line(line, separators, comments)
        if fields is None:
            return number
        lines += [(number, fields)] if fields else []
    return lines


def _split_line(line, separators, comments):
    between = re.escape(separators + " \t")
    blanks = "".join(blank for blank in " \t" if blank not in separators)
    word, tag = f"[^{between}]+", f"#[^{between}#]"
    further = f"(?:[{blanks}]+{'(?!#)' * comments}{word})*" if blanks else ""
    fields = []
    while line := line.lstrip(separators + " \t"):
        if comments and line[0] == "#":
            hashtags = re.match(tag, line) and (fields or re.search(f"[{between}]{tag}", line))
            return None if hashtags else fields
        if line[0] == '"':
            if not (found := re.match(r'"((?:[^"]|"")*+)"', line)):
                return None
            field, line = found[1].replace('""', '"'), line[found.end() :].lstrip(blanks)
            if line and line[0] not in separators + "#" * comments:
                return None
        else:
            field = re.match(word + further, line)[0]
            line = line[len(field) :]
        fields += [field] if field else []
    return fields


def integers(texts):
    """The numbers, if each is a 64-bit integer spelled as Python would."""
    try:
        numbers = [int(text) for text in texts]
    except ValueError:
        return None
    plain = list(map(str, numbers)) == texts and all(abs(number) < 2**63 for number in numbers)
    return numbers if plain else None
