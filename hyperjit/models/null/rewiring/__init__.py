"""The one Markov chain behind every rewiring model.

Its state is the flat array of members. An entry is a *position*. A *slot* is a range of positions
in which a node may not repeat: an edge, or one role of an edge. Moves exchange the nodes of
positions in one *group*. A *block* is a set of edges that is rewired independently of the others.

    plan           blocks, slots and groups, and the space of hypergraphs to stay in
    blocks         lays a hypergraph out as blocks
    gathering      copies a block to that order and back
    start          checks the data, or builds a start from sequences
    length         how many passes mix a block
    membership     whether a slot holds a node
    sweep          the default move
    general_sweep  the same move, with groups or weights
    ledger         the weights of the vertex-labelled law and of penalties
    moves          the reshuffle and the trade
    driver         runs a plan
    model          what the models share: tuning, the hub and the diagnostic
"""
