//! Lists a workflow's steps for rustdoc.

use super::flow::Flow;
use crate::rustdoc::{Section, link};
use crate::syntax::spelling;

pub fn section(steps: &Flow) -> Section {
    let mut section = Section::new("Steps");
    list(steps, "", &mut section);
    section
}

fn list(flow: &Flow, indent: &str, section: &mut Section) {
    let mut group = |title: &str, members: &[&Flow]| {
        section.line(&format!("{indent}* {title}"));
        members.iter().for_each(|member| list(member, &format!("{indent}  "), section));
    };
    match flow {
        Flow::Entry(path) => group(&link(path), &[]),
        Flow::Sequence(parts) => parts.iter().for_each(|part| list(part, indent, section)),
        Flow::Parallel(branches) => {
            group("At the same time:", &[]);
            let indent = format!("{indent}  ");
            for branch in branches {
                if let Flow::Sequence(_) = branch {
                    section.line(&format!("{indent}* In turn:"));
                    list(branch, &format!("{indent}  "), section);
                } else {
                    list(branch, &indent, section);
                }
            }
        }
        Flow::Repeat { max, body, .. } => {
            group(&format!("Up to `{}` times:", spelling(max)), &[body])
        }
        Flow::Branch { rule, then, otherwise } => {
            let rule = super::flow::rule_name(rule)
                .map_or("its rule holds".to_owned(), |name| format!("`{name}`"));
            group(&format!("If {rule}:"), &[then]);
            if !matches!(&**otherwise, Flow::Sequence(parts) if parts.is_empty()) {
                group("Otherwise:", &[otherwise]);
            }
        }
        Flow::Map(map) => group(&format!("For each of `{}`:", map.over), &[&map.body]),
        Flow::On { field, step } => group(&format!("{} on `{field}`", link(step)), &[]),
    }
}
