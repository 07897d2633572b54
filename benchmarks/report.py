"""Prints rows as Markdown tables while they are measured, and notes the targets that are missed."""


class Report:
    def __init__(self):
        self.rows, self.missed, self._columns = [], [], None

    def heading(self, text):
        print(f"\n## {text}\n", flush=True)
        self._columns = None

    def row(self, **cells):
        if self._columns is None:
            self._columns = list(cells)
            print("| " + " | ".join(name.replace("_", " ") for name in cells) + " |")
            print("|" + "---|" * len(cells))
        print("| " + " | ".join(map(str, cells.values())) + " |", flush=True)
        self.rows.append(cells)

    def target(self, what, wanted, met):
        """The text for a row's target cell."""
        if not met:
            self.missed.append(f"{what}: {wanted}")
        return f"{wanted}, {'met' if met else 'MISSED'}"
