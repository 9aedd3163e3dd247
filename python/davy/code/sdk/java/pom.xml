<!-- The jars that turn Java into C. Nothing is built with this file. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>davy</groupId>
  <artifactId>java-sdk</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <properties>
    <!-- teavm.c replaces parts of this version's runtime. -->
    <teavm.version>0.16.0</teavm.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.teavm</groupId>
      <artifactId>teavm-tooling</artifactId>
      <version>${teavm.version}</version>
    </dependency>
    <dependency>
      <groupId>org.teavm</groupId>
      <artifactId>teavm-classlib</artifactId>
      <version>${teavm.version}</version>
    </dependency>
  </dependencies>
</project>
