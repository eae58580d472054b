//! What a check finds.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Ok,
    /// Nothing is wrong, and there is more to be had.
    Advice,
    /// The loop works, but less well than it could.
    Warning,
    /// Some of the loop's job cannot be done.
    Problem,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What was checked, such as `token`.
    pub check: String,
    pub grade: Grade,
    pub detail: String,
    /// A shell command; empty when all is well.
    pub fix: String,
}

/// The name of a check, which makes its findings.
#[derive(Clone, Copy)]
pub struct Check(pub &'static str);

impl Check {
    pub fn ok(self, detail: impl ToString) -> Finding {
        self.finds(Grade::Ok, detail, "")
    }

    pub fn warning(self, detail: impl ToString, fix: impl ToString) -> Finding {
        self.finds(Grade::Warning, detail, fix)
    }

    pub fn problem(self, detail: impl ToString, fix: impl ToString) -> Finding {
        self.finds(Grade::Problem, detail, fix)
    }

    pub fn finds(self, grade: Grade, detail: impl ToString, fix: impl ToString) -> Finding {
        Finding {
            check: self.0.to_owned(),
            grade,
            detail: detail.to_string(),
            fix: fix.to_string(),
        }
    }
}
