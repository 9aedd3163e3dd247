import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Runs a name node and a data node on loopback. Arguments: the data folder, and the port. */
public class MiniHdfs {
  public static void main(String[] arguments) throws Exception {
    File folder = new File(arguments[0]);
    Configuration conf = new HdfsConfiguration();
    MiniDFSCluster cluster =
        new MiniDFSCluster.Builder(conf, folder)
            .nameNodePort(Integer.parseInt(arguments[1]))
            .build();
    cluster.waitActive();
    cluster.getFileSystem().mkdirs(cluster.getFileSystem().getHomeDirectory());
    new File(folder, "ready").createNewFile();
    Thread.currentThread().join();
  }
}
