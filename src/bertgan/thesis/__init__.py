"""All that only the experiment of Longwill (2020) needs. The preset ``thesis`` turns it on."""
