"""Training by evolution: operators, strategies, fitnesses and the search itself."""
