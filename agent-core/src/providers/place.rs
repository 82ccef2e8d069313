//! Where in a cloud a model is: its region, and at Google its project.

use reqwest::Url;

use super::catalog::Provider;
use super::codec::{versioned, with_path};
use super::credentials::variable;
use crate::Error;

#[derive(Default)]
pub(super) struct Place {
    pub region: Option<String>,
    pub project: Option<String>,
}

impl Place {
    /// The provider's own server. Empty if it has none, or if that needs a region and none is set.
    pub fn home(&self, provider: &Provider) -> Result<String, Error> {
        Ok(match provider.prefix {
            "bedrock" => self.aws_region()?.map_or_else(String::new, |region| {
                let country = if region.starts_with("cn-") { ".cn" } else { "" };
                format!("https://bedrock-runtime.{region}.amazonaws.com{country}")
            }),
            "vertex" => match &*self.google_location()? {
                "global" => "https://aiplatform.googleapis.com".to_owned(),
                area @ ("us" | "eu") => format!("https://aiplatform.{area}.rep.googleapis.com"),
                region => format!("https://{region}-aiplatform.googleapis.com"),
            },
            _ if self.region.is_some() || self.project.is_some() => {
                return Err(Error::config(
                    "`region` and `project` are for `bedrock:` and `vertex:`",
                ));
            }
            _ => provider.base_url.to_owned(),
        })
    }

    /// Vertex's URL up to its publishers. A key, or a gateway, may stand for the project.
    pub fn in_project(&self, base: Url, needs_project: bool) -> Result<Url, Error> {
        if base.path().contains("/projects/") {
            let mut in_project = base.clone();
            in_project.set_path(base.path().split("/publishers/").next().unwrap_or_default());
            return Ok(in_project);
        }
        let is_beta = base.path().trim_end_matches('/').ends_with("v1beta1");
        let base = if is_beta { base } else { versioned(base, "v1") };
        match self.google_project()? {
            Some(project) => {
                Ok(with_path(base, ["projects", &project, "locations", &self.google_location()?]))
            }
            None if needs_project => Err(Error::config(
                "`vertex:` needs a project; set GOOGLE_CLOUD_PROJECT, or call `project`",
            )),
            None => Ok(base),
        }
    }

    fn aws_region(&self) -> Result<Option<String>, Error> {
        checked("region", &self.region, &["AWS_REGION", "AWS_DEFAULT_REGION"], "-")
    }

    fn google_location(&self) -> Result<String, Error> {
        let location = checked("region", &self.region, &["GOOGLE_CLOUD_LOCATION"], "-")?;
        Ok(location.unwrap_or_else(|| "global".to_owned()))
    }

    fn google_project(&self) -> Result<Option<String>, Error> {
        // Old projects are named like `example.com:shop`.
        checked("project", &self.project, &["GOOGLE_CLOUD_PROJECT"], "-.:")
    }
}

/// A name becomes part of a URL, where other characters could send credentials to another host.
fn checked(
    what: &str,
    given: &Option<String>,
    variables: &[&str],
    marks: &str,
) -> Result<Option<String>, Error> {
    let given = given.as_deref().map(|name| name.trim().to_owned());
    let name = given.or_else(|| variables.iter().find_map(|name| variable(name)));
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    match name {
        Some(name)
            if !name.starts_with(is_plain)
                || !name.chars().all(|c| is_plain(c) || marks.contains(c)) =>
        {
            Err(Error::config(format!(
                "{name:?} is no {what}; its name has lower-case letters, digits and hyphens"
            )))
        }
        name => Ok(name),
    }
}
