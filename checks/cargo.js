// Cargo manifests: dependencies that can change under you, and packages that crates.io would refuse.

/** @import { Document, Finding } from "stepwell" */

export const FILES = ["Cargo.toml"];

const TABLES = ["dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies"];

/** @type {(value: unknown) => [string, any][]} */
const entries = (value) => (value && typeof value === "object" && !Array.isArray(value) ? Object.entries(value) : []);

/** @type {(doc: Document) => Iterable<Finding>} */
export function* validate({ data }) {
  const { version, publish = true, license, "license-file": licenseFile } = data?.package ?? {};
  // A package with no version cannot be published, and an inherited `publish` is not in this file.
  const isPublic = version && (publish === true || (Array.isArray(publish) && publish.includes("crates-io")));
  if (isPublic && !license && !licenseFile) {
    const message = "crates.io needs `license` or `license-file`; give one, or set `publish = false`";
    yield { rule: "missing-license", severity: "warning", at: ["package"], message };
  }

  const places = [[], ["workspace"], ...entries(data?.target).map(([target]) => ["target", target])];
  const tables = places.flatMap((place) => TABLES.map((table) => [...place, table]));
  for (const table of [...tables, ...entries(data?.patch).map(([source]) => ["patch", source])]) {
    for (const [name, given] of entries(table.reduce((value, key) => value?.[key], data))) {
      const at = [...table, name];
      if (given?.git && !given.rev && !given.tag) {
        const message = `\`${name}\` follows a branch; give a \`rev\` or a \`tag\``;
        yield { rule: "unpinned-git", severity: "warning", at, message };
      } else if ((given?.version ?? given) === "*" && !given.path && !given.git) {
        const message = `\`${name}\` may be any version${isPublic ? ", which crates.io refuses" : ""}; name one`;
        yield { rule: "wildcard-version", severity: isPublic ? "error" : "warning", at, message };
      }
    }
  }
}
