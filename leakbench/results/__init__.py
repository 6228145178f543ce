"""The result files, and the statistics on them."""

from leakbench.results.cells import Sheet
from leakbench.results.figures import Cell, Figure, PublishedTable, Verdict
from leakbench.results.ranking import Ranking, Standing
from leakbench.results.result import Failure, Result
from leakbench.results.runs import Keys, Runs
