"""Per-sample arithmetic, written once as branch-free NumPy.

A formula is an ordinary function. The NumPy backend calls it on arrays; the other backends call
it on symbols and compile what it recorded. So a formula may loop and branch on shapes and
settings, but never on a sample's value: it uses `np.where` for that.
"""
