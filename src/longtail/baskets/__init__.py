"""From the rows of a source to baskets of numbered items: PFP's sharding and parallel counting."""
