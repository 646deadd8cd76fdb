//! Rules that are one argument with an unsafe value.

use stepwell_hcl::{Block, Body};

use super::network::WORLD;
use super::values::{Values, nested};
use crate::findings::Findings;

struct Rule {
    name: &'static str,
    /// Follows "`argument` is `value`, so".
    effect: &'static str,
    /// The start of a resource's type, the dotted path of an argument, and its unsafe values.
    settings: &'static [(&'static str, &'static str, &'static [&'static str])],
}

const FALSE: &[&str] = &["false"];
const TRUE: &[&str] = &["true"];
const EVERYONE: &[&str] = &["allUsers", "allAuthenticatedUsers"];
const OLD_TLS: &[&str] =
    &["TLS1_0", "TLS1_1", "TLS_1_0", "TLS_1_1", "1.0", "1.1", "SSLv3", "TLSv1", "TLSv1_2016", "TLSv1.1_2016"];
const OWNERS: &[&str] = &["roles/owner", "roles/editor", "Owner", "arn:aws:iam::aws:policy/AdministratorAccess"];

const RULES: &[Rule] = &[
    Rule {
        name: "public-bucket",
        effect: "the bucket's contents can be public",
        settings: &[
            ("aws_s3_", "acl", &["public-read", "public-read-write", "authenticated-read"]),
            ("aws_s3_", "block_public_acls", FALSE),
            ("aws_s3_", "block_public_policy", FALSE),
            ("aws_s3_", "ignore_public_acls", FALSE),
            ("aws_s3_", "restrict_public_buckets", FALSE),
            ("azurerm_storage_container", "container_access_type", &["blob", "container"]),
            ("google_storage_", "entity", EVERYONE),
            ("google_storage_", "member", EVERYONE),
            ("google_storage_", "members", EVERYONE),
        ],
    },
    Rule {
        name: "encryption-off",
        effect: "data is stored unencrypted",
        settings: &[
            ("aws_", "at_rest_encryption_enabled", FALSE),
            ("aws_", "block_device_mappings.ebs.encrypted", FALSE),
            ("aws_", "ebs_block_device.encrypted", FALSE),
            ("aws_", "encrypt_at_rest.enabled", FALSE),
            ("aws_", "encrypted", FALSE),
            ("aws_", "root_block_device.encrypted", FALSE),
            ("aws_", "storage_encrypted", FALSE),
            ("aws_ebs_encryption_by_default", "enabled", FALSE),
            ("azurerm_mssql_database", "transparent_data_encryption_enabled", FALSE),
        ],
    },
    Rule {
        name: "plain-text-traffic",
        effect: "traffic can travel unencrypted",
        settings: &[
            ("aws_", "domain_endpoint_options.enforce_https", FALSE),
            ("aws_", "transit_encryption_enabled", FALSE),
            ("aws_cloudfront_", "default_cache_behavior.viewer_protocol_policy", &["allow-all"]),
            ("aws_cloudfront_", "ordered_cache_behavior.viewer_protocol_policy", &["allow-all"]),
            ("azurerm_", "https_only", FALSE),
            ("azurerm_", "https_traffic_only_enabled", FALSE),
            ("azurerm_", "non_ssl_port_enabled", TRUE),
            ("azurerm_", "ssl_enforcement_enabled", FALSE),
            ("google_sql_", "settings.ip_configuration.ssl_mode", &["ALLOW_UNENCRYPTED_AND_ENCRYPTED"]),
        ],
    },
    Rule {
        name: "weak-tls",
        effect: "clients can use a version of TLS older than 1.2",
        settings: &[
            ("aws_", "ssl_policy", &["ELBSecurityPolicy-2016-08", "ELBSecurityPolicy-TLS-1-0-2015-04"]),
            ("aws_", "viewer_certificate.minimum_protocol_version", OLD_TLS),
            ("azurerm_", "min_tls_version", OLD_TLS),
            ("azurerm_", "minimum_tls_version", OLD_TLS),
            ("azurerm_", "site_config.minimum_tls_version", OLD_TLS),
            ("google_", "min_tls_version", OLD_TLS),
        ],
    },
    Rule {
        name: "public-database",
        effect: "the database can be reached from the internet",
        settings: &[
            ("aws_db_", "publicly_accessible", TRUE),
            ("aws_rds_", "publicly_accessible", TRUE),
            ("aws_redshift", "publicly_accessible", TRUE),
            ("azurerm_", "end_ip_address", &["255.255.255.255"]),
            ("google_sql_", "settings.ip_configuration.authorized_networks.value", WORLD),
        ],
    },
    Rule {
        name: "open-cluster-api",
        effect: "the Kubernetes API is open to the whole internet",
        settings: &[
            ("aws_eks_cluster", "vpc_config.public_access_cidrs", WORLD),
            ("azurerm_kubernetes_cluster", "api_server_access_profile.authorized_ip_ranges", WORLD),
            ("google_container_cluster", "master_authorized_networks_config.cidr_blocks.cidr_block", WORLD),
        ],
    },
    Rule {
        name: "admin-role",
        effect: "its holder can do nearly anything; grant a narrower role",
        settings: &[
            ("aws_iam_", "managed_policy_arns", OWNERS),
            ("aws_iam_", "policy_arn", OWNERS),
            ("azurerm_role_assignment", "role_definition_name", OWNERS),
            ("google_", "role", OWNERS),
        ],
    },
    Rule {
        name: "wildcard-iam",
        effect: "the role allows every action; list those that it needs",
        settings: &[("azurerm_role_definition", "permissions.actions", &["*"])],
    },
    Rule {
        name: "metadata-v1",
        effect: "a forged request can read the instance's credentials; set it to `required`",
        settings: &[("aws_", "metadata_options.http_tokens", &["optional"])],
    },
    Rule {
        name: "key-rotation-off",
        effect: "the key is never rotated",
        settings: &[("aws_kms_key", "enable_key_rotation", FALSE)],
    },
    Rule {
        name: "backups-off",
        effect: "the database has no automatic backups",
        settings: &[
            ("aws_db_instance", "backup_retention_period", &["0"]),
            ("google_sql_", "settings.backup_configuration.enabled", FALSE),
        ],
    },
];

pub(super) fn check(block: &Block, values: &Values, findings: &mut Findings) {
    for rule in RULES {
        for (_, path, unsafe_values) in rule.settings.iter().filter(|(start, ..)| block.label(0).starts_with(start)) {
            descend(&block.body, path, &mut |body, argument| {
                if let Some((pos, value)) = values.find(body, &[argument], unsafe_values) {
                    findings.warn(pos, rule.name, format!("`{argument}` is `{value}`, so {}", rule.effect));
                }
            });
        }
    }
}

/// Visits each body that the blocks of `path` lead to, with the path's last name.
fn descend(body: &Body, path: &str, visit: &mut impl FnMut(&Body, &str)) {
    match path.split_once('.') {
        Some((kind, rest)) => nested(body, kind).for_each(|inner| descend(&inner, rest, visit)),
        None => visit(body, path),
    }
}

#[cfg(test)]
mod tests {
    use super::RULES;
    use crate::schema::{Catalog, Form, Table};

    fn has_path(table: &Table, key: &str, path: &str) -> bool {
        let (name, rest) = path.split_once('.').unwrap_or((path, ""));
        table.shape(key).unwrap().entry(name).is_some_and(|entry| match &entry.form {
            Form::Block(key) | Form::Either(key) => has_path(table, key, rest),
            Form::Argument => rest.is_empty(),
        })
    }

    #[test]
    fn every_setting_exists_in_its_providers_schema() {
        let catalog = Catalog::shipped();
        for (start, path, _) in RULES.iter().flat_map(|rule| rule.settings) {
            let table = catalog.get(&format!("hashicorp/{}", start.split('_').next().unwrap())).unwrap();
            let mut types = table.types("resource").filter(|name| name.starts_with(start));
            assert!(types.any(|name| has_path(table, &format!("resource.{name}"), path)), "{start}* has no {path}");
        }
    }
}
