"""One small library with one bug in Go, Rust and Java, and patches for it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Library:
    """In `template`, BODY is that of `clamp`, FACTOR that of `double`, and NEW the new test."""

    template: dict
    bodies: tuple[str, str]
    new_test: str
    acceptance: str
    doubling: str

    def version(self, fixed, factor, tested):
        def filled(text):
            text = text.replace("BODY", self.bodies[fixed]).replace("FACTOR", str(factor))
            return text.replace("NEW", self.new_test if tested else "")

        return {path: filled(text) for path, text in self.template.items()}

    @property
    def files(self):
        return self.version(False, 2, False)

    def patch(self):
        return self.version(True, 2, True)


GO = Library(
    {
        "go.mod": "module example.invalid/calc\n\ngo 1.19\n",
        "calc.go": "package calc\n\nfunc Clamp(value, low, high int) int {\nBODY"
        "\tif value > high {\n\t\treturn high\n\t}\n\treturn value\n}\n\n"
        "func Double(value int) int { return value * FACTOR }\n",
        "calc_test.go": 'package calc\n\nimport "testing"\n\n'
        "func TestDouble(t *testing.T) {\n"
        '\tt.Run("three", func(t *testing.T) {\n'
        '\t\tif Double(3) != 6 {\n\t\t\tt.Fatal("not six")\n\t\t}\n\t})\n}\nNEW',
    },
    ("", "\tif value < low {\n\t\treturn low\n\t}\n"),
    "\nfunc TestLow(t *testing.T) {\n\tif Clamp(-3, 0, 5) != 0 {\n\t\tt.Fail()\n\t}\n}\n",
    "calc_test.go::TestLow",
    "calc_test.go::TestDouble",
)
RUST = Library(
    {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n\n'
        "[lib]\ndoctest = false\n",
        "src/lib.rs": "pub fn clamp(value: i32, low: i32, high: i32) -> i32 {\n    BODY\n}\n\n"
        "pub fn double(value: i32) -> i32 {\n    value * FACTOR\n}\n\n"
        "#[cfg(test)]\nmod tests {\n    #[test]\n    fn three() {\n"
        "        assert_eq!(super::double(3), 6);\n    }\nNEW}\n",
    },
    ("value.min(high.max(low))", "value.min(high).max(low)"),
    "\n    #[test]\n    fn low() {\n        assert_eq!(super::clamp(-3, 0, 5), 0);\n    }\n",
    "src/lib.rs::tests::low",
    "src/lib.rs::tests::three",
)

# The versions are Debian's, whose repository stands in for Maven Central.
_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>invalid.example</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<repositories>{0}</repositories><pluginRepositories>{1}</pluginRepositories>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version><scope>test</scope>
</dependency></dependencies>
<build><plugins>{2}</plugins></build></project>
"""


def maven_library(repository):
    place = f"<id>central</id><url>{repository.as_uri()}</url>"
    plugins = [
        f"<plugin><artifactId>{name}</artifactId><version>{version.name}</version></plugin>"
        for name in ("maven-resources-plugin", "maven-compiler-plugin", "maven-surefire-plugin")
        for version in sorted((repository / "org/apache/maven/plugins" / name).glob("[0-9]*"))[:1]
    ]
    pom = _POM.format(
        f"<repository>{place}</repository>",
        f"<pluginRepository>{place}</pluginRepository>",
        "".join(plugins),
    )
    return Library(
        {
            "pom.xml": pom,
            "src/main/java/calc/Calc.java": "package calc;\n\nclass Calc {\n"
            "  static int clamp(int value, int low, int high) { return BODY; }\n"
            "  static int twice(int value) { return value * FACTOR; }\n}\n",
            "src/test/java/calc/CalcTest.java": "package calc;\n\n"
            "import static org.junit.Assert.assertEquals;\nimport org.junit.Test;\n\n"
            "public class CalcTest {\n"
            "  @Test public void three() { assertEquals(6, Calc.twice(3)); }\nNEW}\n",
        },
        ("Math.min(value, high)", "Math.max(low, Math.min(value, high))"),
        "  @Test public void low() { assertEquals(0, Calc.clamp(-3, 0, 5)); }\n",
        "src/test/java/calc/CalcTest.java::low",
        "src/test/java/calc/CalcTest.java::three",
    )
