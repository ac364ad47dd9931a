// Makes dist/ from src/. CMake runs it on a copy of this folder.
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

buildSync({
  entryPoints: ["src/main.tsx"],
  outdir: "dist",
  bundle: true,
  minify: true,
  format: "esm",
  banner: { js: "/* This holds libraries whose licences are in licenses.txt. */" },
  legalComments: "none",
});
for (const file of ["index.html", "icon.svg"]) copyFileSync(`src/${file}`, `dist/${file}`);

const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
const licenses = Object.entries(packages)
  .filter(([folder, { dev }]) => folder && !dev && !folder.includes("esbuild"))
  .map(([folder, { version }]) => {
    const file = readdirSync(folder).find((name) => name.startsWith("LICENSE"));
    return `== ${folder.replace("node_modules/", "")} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
  });
writeFileSync("dist/licenses.txt", licenses.join("\n\n"));
