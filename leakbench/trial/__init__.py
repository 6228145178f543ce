"""One trial, and its steps. Read trial.py first."""

from leakbench.trial.attempt import Outcome, Trial
from leakbench.trial.component import Component
from leakbench.trial.setting import GROUPS, Entry, Setting
