import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.RegionInfo;

/** AwaitHbase COUNT: ends once that many region servers answer, and they serve every enabled table's regions. */
public class AwaitHbase {
  static boolean isWhole(Admin admin, int count) throws IOException {
    List<ServerName> servers = new ArrayList<>(admin.getRegionServers());
    var open = new HashSet<String>();
    for (ServerName server : servers) {
      for (RegionInfo region : admin.getRegions(server)) open.add(region.getEncodedName());
    }
    for (TableName table : admin.listTableNamesByState(true)) {
      for (RegionInfo region : admin.getRegions(table)) {
        if (!region.isSplitParent() && !open.contains(region.getEncodedName())) return false;
      }
    }
    return servers.size() == count && admin.listNamespaces().length > 0;
  }

  public static void main(String[] arguments) throws Exception {
    var configuration = HBaseConfiguration.create();
    // The client's own retries back off for many seconds.
    configuration.setInt("hbase.client.retries.number", 1);
    while (true) {
      try (var hbase = ConnectionFactory.createConnection(configuration); var admin = hbase.getAdmin()) {
        if (isWhole(admin, Integer.parseInt(arguments[0]))) return;
      } catch (IOException notYet) {
        System.err.println(notYet.toString().lines().findFirst().orElseThrow());
      }
      Thread.sleep(200);
    }
  }
}
