"""The names of the kinds of job. `pipeline/` says what each does."""

from enum import StrEnum


class JobName(StrEnum):
    """Rows that a release has queued hold these values, so never change one."""

    # The subject is a frame.
    ESTIMATE = "estimate"
    ESTIMATE_LATE = "estimate late"
    ESTIMATE_AGAIN = "estimate again"
    OUTLINE = "outline"
    OUTLINE_LATE = "outline late"
    OUTLINE_AGAIN = "outline again"
    COMPARE_FRAME = "compare frame"
    WITHDRAW = "withdraw"

    # The subject is a stream.
    ROLL_UP = "roll up"
    ROLL_UP_MORE = "roll up more"
    REGROUP = "regroup"
    WATCH = "watch"
    ASSESS = "assess"
    ASSESS_NEWS = "assess news"
    CATCH_UP = "catch up"
    CATCH_UP_ON_ALL = "catch up on all"
    MATCH_AGAIN = "match again"
    FOLLOW_SCALE = "follow scale"
    LEARN_FROM_SCALE = "learn from scale"
    RETAIN = "retain"
    MEASURE_AND_RETAIN = "measure and retain"
    THIN = "thin"
    RENEW_OUTLINES = "renew outlines"

    # The subject is a sample.
    COMPARE = "compare"
    COMPARE_WINDOW = "compare window"
    COMPARE_LATER = "compare later"
    MEASURE_SAMPLE = "measure sample"

    # The subject is a posting.
    CLEAR_POSTING = "clear posting"

    # The subject is a batch that has ended.
    JUDGE = "judge"
    JUDGE_LATER = "judge later"

    # The subject is a `StreamStatus`.
    REVIEW = "review"

    # The subject is an estimate.
    WITHDRAW_MISREAD = "withdraw misread"

    # The subject is a lump.
    FOLLOW_LUMP = "follow lump"

    # The subject is a `JobList`.
    UNPACK = "unpack"

    # The subject is an organisation that has been closed.
    ERASE = "erase"

    # The subject is a training run.
    TRAIN = "train"
    END_RUN = "end run"

    # The subject is a model version.
    REPLAY = "replay"
    TRY_MODEL = "try model"
    RESTORE_CURVES = "restore curves"

    # The subject is a `Reprocessing`.
    REPROCESS = "reprocess"

    # The subject is a delivery.
    MAIL_ALERT = "mail alert"
    MAIL_ALERT_LATER = "mail alert later"
    CALL_WEBHOOK = "call webhook"
    CALL_WEBHOOK_LATER = "call webhook later"

    # The subject is a report's schedule.
    ISSUE_REPORT = "issue report"

    # The subject is a report.
    MAIL_REPORT = "mail report"
